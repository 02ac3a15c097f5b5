"""Split a parser's lean into the parts that its decoder, initialisation, training and pretraining add."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from typing import Any

import numpy as np

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import ParserSummary, Summary
from bbench.statistics import betting, significance
from bbench.statistics.samples import LEAN_METRICS, Floats, Sample
from bbench.statistics.significance import ALPHA, Direction, draws_for, holm
from bbench.statistics.twins import joined
from bbench.statistics.verdicts import over_sentences
from bbench.trees.forest import leans
from bbench.util.estimates import Estimate, estimate

LEVEL = 0.05  # the chance of naming any source that adds nothing
SOURCES = ("decoder", "training", "pretraining", "initialisation")


@dataclass(frozen=True, eq=False)
class Share:
    source: str  # one of SOURCES; or several joined by "or", where the runs cannot tell them apart
    cell: CellSummary
    added: Floats  # [seed, metric]: the lean with the source, minus the lean without
    test: Direction

    @property
    def opposed(self) -> bool:
        """Whether it moves LLP one way and signed Colless the other."""
        return max(self.test.p, self.test.against) <= ALPHA

    @property
    def pushes_the_same_way(self) -> bool:
        """By its own test, and also on the metric that decided the cell's verdict."""
        evidence = self.cell.decisive
        means = dict(zip(LEAN_METRICS, self.added.mean(axis=0), strict=True))
        # A stage whose trees are not binary has no LLP.
        metric = "signed_colless" if np.isnan(means[evidence.metric]) else evidence.metric
        signs = self.test.sign, np.sign(means[metric])
        wanted = {"right": 1, "left": -1}.get(evidence.verdict)
        return not self.opposed and all(sign == wanted for sign in signs)

    @property
    def sizes(self) -> dict[str, Estimate]:
        columns = zip(LEAN_METRICS, (self.added / (2, 1)).T, strict=True)
        return {name: estimate([] if np.isnan(x).any() else x.tolist()) for name, x in columns}


def sibling(cell: CellSummary, change: Mapping[str, Any] | None, summary: Summary) -> CellSummary | None:
    """The current cell, perhaps this one, that is the same but for this change to its options."""
    if change is None:
        return None
    wanted = cell.about.parser_fields | {"options": cell.about.options | dict(change)}
    alike = (
        other
        for other in summary.cells
        if other.standing.counts and other.about.corpus_hash == cell.about.corpus_hash
        if other.about.parser_fields == wanted and other.about.same_plugin(cell.about)
    )
    return next(alike, None)


def _stages(cell: CellSummary, summary: Summary) -> Iterator[tuple[str, CellSummary, bool]]:
    """From the finished parser back to its start: what each step added, its cell, and if it is untrained."""
    declared = cell.about.declared
    if declared.only_decodes:
        yield "decoder", cell, False
        return
    fair = sibling(cell, declared.fair_decoder, summary)
    if fair and fair is not cell:
        yield "decoder", cell, False
    cell, start = (fair, "initialisation") if fair else (cell, "initialisation or decoder")
    if cell.learned:
        yield "training", cell, False
    random = sibling(cell, declared.random_weights, summary)
    if cell.about.external:
        yield f"training or {start}", cell, False
    elif declared.random_weights is None or random is cell:
        yield start, cell, cell.learned
    elif random:
        yield "pretraining", cell, cell.learned
        yield start, random, True
    else:
        yield f"pretraining or {start}", cell, cell.learned


def _own_lean(cell: CellSummary, untrained: bool) -> Mapping[int, Sample]:
    if cell.about.fair:
        return cell.lean.untrained_samples if untrained else cell.lean.samples
    return {seed: found for seed, found in joined(cell.twinned(untrained)).items() if found}


def _parts(cell: CellSummary, summary: Summary) -> Iterator[Share]:
    """Nothing if a seed or a sentence was lost, since it might have changed the outcome."""
    sources, cells, untrained = zip(*_stages(cell, summary), strict=True)
    stages, designs = list(map(_own_lean, cells, untrained)), [it.decisive.design for it in cells]
    free = [set(stage) for stage, design in zip(stages, designs, strict=True) if not design.deterministic]
    seeds = sorted(set.intersection(*free)) if free else [0]
    lost_sentences = any(found.lost for stage in stages for found in stage.values())
    if not (seeds and all(stages)) or lost_sentences or any(it.decisive.lost for it in cells):
        return
    rows = [[stage.get(seed) or stage[min(stage)] for seed in seeds] for stage in stages]
    levels = np.array([[leans(found.mean) for found in row] for row in rows])
    used = slice(int(np.isnan(levels).any()), 2)  # there is no LLP unless every tree is binary
    # Seeds that one fixed plan chose for every stage take its tests, whatever `auto` did besides.
    fixed = all(any(not it.sequential and set(seeds) <= set(it.range) for it in each.plans) for each in cells)
    sequential, draws = not fixed and any(design.sequential for design in designs), draws_for(LEVEL / 8)
    for at, added in enumerate(-np.diff(levels, axis=0, append=0).round(12)):
        x = added[:, used]
        test = betting.direction(x) if sequential else significance.direction(x, draws)
        if designs[0].sampled:
            tables = np.array([[found.by_sentence[:, used] for found in row] for row in rows[at : at + 2]])
            table, distinct = tables[0] - tables[1:].sum(axis=0), rows[0][0].distinct
            test = test if free else significance.direction(table[0, distinct], draws)
            p = over_sentences(table, distinct, test.sign)[0] if distinct.sum() > 1 else 1.0
            test = test._replace(p=max(test.p, p))
        yield Share(sources[at], cell, added, test)


def shown(parts: Sequence[Share]) -> list[Share]:
    """Those of one parser's parts that pass Holm's correction, and push the way that it leans."""
    passed = compress(parts, holm([part.test.p for part in parts], LEVEL))
    return [part for part in passed if part.pushes_the_same_way]


@dataclass(frozen=True)
class Explanation:
    parser: ParserSummary
    parts: list[Share]  # on each corpus, they add up to its lean over the seeds that they share
    named: list[Share]

    @property
    def by_corpus(self) -> dict[CellSummary, str]:
        """The named sources in words, on each corpus where a biased parser shows its bias."""
        found = {}
        for cell in (it for it in self.parser.counted if self.parser.biased and it.decisive.biased):
            named = " and ".join(part.source for part in self.named if part.cell is cell)
            unnamed = "not shown" if any(it.cell is cell for it in self.parts) else "not tested"
            found[cell] = (named or unnamed) if cell.decisive.leaning else "it leans neither way"
        return found

    def as_json(self) -> dict[str, Any]:
        parts = [
            {"source": part.source, "corpus": part.cell.about.corpus, "corpus_label": part.cell.labels.corpus}
            | {"seeds": len(part.added), "p": part.test.p, "named": part in self.named}
            | {name: asdict(size) for name, size in part.sizes.items()}
            for part in self.parts
        ]
        sources = [name for name in SOURCES if any(part.source == name for part in self.named)]
        return {
            "label": self.parser.label,
            "verdict": self.parser.verdict,
            "sources": sources,
            "parts": parts,
        }


def explain(parser: ParserSummary, summary: Summary) -> Explanation:
    parts = [part for cell in parser.counted for part in _parts(cell, summary)]
    return Explanation(parser, parts, shown(parts) if parser.biased else [])
