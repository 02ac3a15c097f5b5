"""Which way one cell's trees lean: by themselves, and together with those of the reversed corpus."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import stdev

from bbench.analysis.looks import judged
from bbench.analysis.runs import CellRuns
from bbench.results.records import Record
from bbench.statistics.origins import Origins, trace
from bbench.statistics.samples import LEAN_METRICS, Sample, estimates, sample
from bbench.statistics.twins import Twin, joined, split
from bbench.statistics.verdicts import Evidence
from bbench.trees.forest import Forest, leans
from bbench.trees.metrics import Shape
from bbench.trees.tree import Tree
from bbench.util.estimates import EXACT_ZERO, Estimate


def _as_untrained(run: Record) -> bool:
    return (run.trees, run.lost_sentences) == (run.untrained_trees, run.untrained_lost_sentences)


@dataclass(frozen=True, eq=False)
class Lean:
    cell: CellRuns

    @cached_property
    def samples(self) -> dict[int, Sample]:
        """By seed."""
        cell = self.cell
        samples = {run.seed: sample(run.trees, cell.repeats, run.lost_sentences) for run in cell.runs}
        return {seed: found for seed, found in samples.items() if found}

    @cached_property
    def untrained_samples(self) -> dict[int, Sample]:
        """A run that failed later may have its untrained trees."""
        samples = {}
        for run in self.cell.records:
            if _as_untrained(run):
                samples[run.seed] = self.samples.get(run.seed)
            else:
                samples[run.seed] = sample(
                    run.untrained_trees, self.cell.repeats, run.untrained_lost_sentences
                )
        return {seed: found for seed, found in samples.items() if found}

    def _weighed(self, samples: Mapping[int, Sample]) -> Evidence:
        cell = self.cell
        if cell.runs and not samples:  # no test sentence has a shape
            return Evidence(cell.design, 0, 0, {})
        found = judged({seed: samples.get(seed) for seed in cell.planned}, cell.design, cell.plans)
        if cell.standing.flaw:
            return Evidence(found.design, found.seeds, found.lost, found.leans)
        return found.constructed() if cell.mirrored and cell.about.fair else found

    @cached_property
    def evidence(self) -> Evidence:
        return self._weighed(self.samples)

    @cached_property
    def untrained_evidence(self) -> Evidence:
        same = all(map(_as_untrained, self.cell.records))
        return self.evidence if same else self._weighed(self.untrained_samples)

    @property
    def shapes(self) -> list[Shape]:
        """Each successful run's mean over the test sentences."""
        return [found.mean for found in self.samples.values()]

    @property
    def untrained_shapes(self) -> list[Shape]:
        if self.cell.about.external:
            return []
        return [self.untrained_samples[seed].mean for seed in self.samples]

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        return estimates(self.shapes)

    def spread(self, metric: str) -> float | None:
        """The standard deviation of the runs' leans, which run from −1 to 1."""
        column = LEAN_METRICS.index(metric)
        return stdev(leans(shape)[column] for shape in self.shapes) if len(self.shapes) > 1 else None

    @property
    def shown(self) -> str:
        """The metric that tables give: LLP, unless some tree is not binary."""
        return "signed_colless" if any(shape.llp is None for shape in self.shapes) else "llp"

    @cached_property
    def origins(self) -> Origins:
        return trace(self.cell.runs, self.shapes, self.untrained_shapes)

    @cached_property
    def commonest(self) -> list[tuple[Tree, int]]:
        """The example sentence's three most frequent trees, with their counts."""
        example = self.cell.about.facts.example_index
        answered = (run for run in self.cell.runs if example not in run.lost_sentences)
        return Counter(Forest.of(run.trees).tree(example) for run in answered).most_common(3)


def twinned(
    forward: Lean, backward: Lean, untrained: bool = False
) -> dict[int, tuple[Sample, Sample] | None]:
    """Each planned seed's trees on a corpus and on its reverse, or None where either is lost."""
    ours = forward.untrained_samples if untrained else forward.samples
    theirs = backward.untrained_samples if untrained else backward.samples
    if forward.cell.runs and not ours:  # no test sentence has a shape
        return {}
    pairs = {}
    for our_seed, their_seed in forward.cell.paired_seeds(backward.cell):
        seed = their_seed if forward.cell.design.deterministic else our_seed
        whole = our_seed in ours and their_seed in theirs
        pairs[seed] = (ours[our_seed], theirs[their_seed]) if whole else None
    return pairs


def twin_test(forward: Lean, backward: Lean) -> Twin:
    ours = forward.cell.design
    theirs = backward.cell.design
    design = replace(
        ours,
        sequential=ours.sequential or theirs.sequential,
        # Under a fixed naming, even its one sentence is no seed's own.
        sampled=ours.sampled or theirs.sampled or forward.cell.about.naming == "fixed",
        deterministic=ours.deterministic and theirs.deterministic,
    )
    pairs = twinned(forward, backward)
    evidence = judged(joined(pairs), design, forward.cell.plans)
    twin = split(evidence, list(filter(None, pairs.values())))
    if not forward.cell.mirrored:
        return twin
    own_part = twin.parser if forward.cell.own_reverse else EXACT_ZERO
    return Twin(evidence.constructed(), own_part, twin.corpus)
