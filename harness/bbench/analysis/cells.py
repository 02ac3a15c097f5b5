"""What one cell's runs show. Each part is worked out when it is first asked for."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from bbench.analysis.labels import CellLabels
from bbench.analysis.looks import judged
from bbench.analysis.standing import Standing
from bbench.corpora.sentence_kinds import unpacked
from bbench.results.description import StoredCell
from bbench.results.migration import likely_repeats
from bbench.results.records import repeats_itself
from bbench.statistics.origins import Origins, loss_rose, trace
from bbench.statistics.samples import Sample, distinct_sentences, estimates, sample
from bbench.statistics.scores import Gap, Scores
from bbench.statistics.structure import Measure, agreement, comparable
from bbench.statistics.twins import Twin, joined, split
from bbench.statistics.verdicts import Design, Evidence
from bbench.trees.forest import Forest, Integers
from bbench.trees.formats.parse import written
from bbench.trees.metrics import Shape
from bbench.trees.recall import label_recall
from bbench.trees.tree import Tree
from bbench.util.estimates import Difference, Estimate
from bbench.util.watching import ROUTES

_ONE_MODEL = 0.9  # the F1 between seeds that trained alike, above which they differ only in their ties


@dataclass(frozen=True, eq=False)
class CellSummary(StoredCell):
    standing: Standing
    labels: CellLabels
    family: int  # how many of its parser's cells share Holm's correction
    siblings: Mapping[str, "CellSummary"] = field(repr=False)  # all the summary's cells, by identity

    @property
    def label(self) -> str:
        return self.labels.cell

    @property
    def partner(self) -> "CellSummary | None":
        """The cell of the reversed corpus."""
        return self.siblings.get(self.standing.partner or "")

    @property
    def seeds(self) -> int:
        return len(self.runs)

    @cached_property
    def errors(self) -> dict[int, str]:
        return {record.seed: record.error or "" for record in self.records if record.status == "failed"}

    @cached_property
    def planned(self) -> list[int]:
        stored = {record.seed for record in self.records}
        return sorted(stored if self.design.deterministic else stored.union(*(it.range for it in self.plans)))

    @property
    def missing(self) -> int:
        return len(self.planned) - len(self.records)

    @cached_property
    def lengths(self) -> Integers:
        """Of the test sentences."""
        return Forest.of(self.runs[0].trees if self.runs else None).lengths

    @cached_property
    def _repeats(self) -> tuple[tuple[int, ...], bool]:
        """The test sentences that repeat an earlier one, and whether that is a guess. A twin has the same."""
        cells = sorted(filter(None, (self, self.partner)), key=lambda cell: cell.about.id)
        stated = [cell.about.stated_repeats for cell in cells if cell.about.stated_repeats is not None]
        if stated or self.about.arbitrary_words:
            return tuple(stated[0] if stated else ()), False
        forests = [run.trees or run.untrained_trees for cell in cells for run in cell.records]
        known = list(filter(None, [*forests, *(cell.about.gold for cell in cells)]))
        return likely_repeats(known) if known else (), True

    @property
    def repeats(self) -> tuple[int, ...]:
        return self._repeats[0]

    @property
    def fixed(self) -> bool:
        """Whether it is one system from elsewhere, which has no seeds."""
        return self.about.external and self.design.deterministic

    @cached_property
    def design(self) -> Design:
        one_system = self.about.external and repeats_itself(self.runs)  # it met one naming of the words
        sampled = (one_system or not self.about.arbitrary_words) and int((self.lengths > 2).sum()) > 1
        sequential = any(plan.sequential for plan in self.plans)
        deterministic = sampled and not self.errors and repeats_itself(self.runs)
        stored = self.about.kinds if self.runs else {}
        kinds = {kind: unpacked(bits, len(self.lengths))[self.lengths > 2] for kind, bits in stored.items()}
        return Design(sequential, sampled, deterministic, self.family, sampled and self._repeats[1], kinds)

    @cached_property
    def samples(self) -> dict[int, Sample]:
        samples = ((run.seed, sample(run.trees, self.repeats, run.lost_sentences)) for run in self.runs)
        return {seed: found for seed, found in samples if found}

    @cached_property
    def untrained_samples(self) -> dict[int, Sample]:
        """A run that failed later may have its untrained trees."""
        samples = {
            run.seed: self.samples.get(run.seed)
            if run.trees == run.untrained_trees
            else sample(run.untrained_trees, self._repeats[0])
            for run in self.records
        }
        return {seed: found for seed, found in samples.items() if found}

    def _weighed(self, samples: Mapping[int, Sample]) -> Evidence:
        if self.runs and not samples:  # no test sentence has a shape
            return Evidence(self.design, 0, 0, {})
        found = judged({seed: samples.get(seed) for seed in self.planned}, self.design, self.plans)
        return Evidence(found.design, found.seeds, found.lost, found.leans) if self.standing.flaw else found

    @cached_property
    def evidence(self) -> Evidence:
        return self._weighed(self.samples)

    @cached_property
    def untrained_evidence(self) -> Evidence:
        same = all(run.trees == run.untrained_trees for run in self.records)
        return self.evidence if same else self._weighed(self.untrained_samples)

    def paired_seeds(self, other: "CellSummary") -> list[tuple[int, int]]:
        """The seeds that both planned. A deterministic cell's first run stands for any seed."""
        free = [set(cell.planned) for cell in (self, other) if not cell.design.deterministic]
        one, back = (cell.runs[0].seed if cell.design.deterministic else None for cell in (self, other))
        seeds = sorted(set.intersection(*free)) if free else [0]
        return [(seed if one is None else one, seed if back is None else back) for seed in seeds]

    def twinned(self, untrained: bool = False) -> dict[int, tuple[Sample, Sample] | None]:
        """Each planned seed's trees on this corpus and on its reverse, or None where either is lost."""
        other, found = self.partner or self, {}
        ours, theirs = (cell.untrained_samples if untrained else cell.samples for cell in (self, other))
        for one, back in self.paired_seeds(other) if ours or not self.runs else ():
            whole = one in ours and back in theirs
            found[back if self.design.deterministic else one] = (ours[one], theirs[back]) if whole else None
        return found

    @cached_property
    def twin(self) -> Twin | None:
        """Only the forward cell has it, or both where neither corpus was made as the other's reverse."""
        other = self.partner
        if other is None or (not self.standing.leads and other.about.corpus_hash in self.about.reverses):
            return None
        design = replace(
            self.design,
            sequential=self.design.sequential or other.design.sequential,
            # Under a fixed naming, even its one sentence is no seed's own.
            sampled=self.design.sampled or other.design.sampled or self.about.naming == "fixed",
            deterministic=self.design.deterministic and other.design.deterministic,
        )
        pairs = self.twinned()
        return split(judged(joined(pairs), design, self.plans), list(filter(None, pairs.values())))

    @property
    def decisive(self) -> Evidence:
        """What it counts by."""
        return self.twin.evidence if self.twin and not self.about.fair else self.evidence

    @property
    def settled(self) -> bool:
        """Whether `--seeds auto` needs no more seeds for it. A reversed cell leaves that to its twin."""
        alone = self.evidence.settled if self.about.fair or not self.partner else True
        return bool(self.standing.flaw) or (alone and (self.twin is None or self.twin.evidence.settled))

    @property
    def shapes(self) -> list[Shape]:
        """Each successful run's mean over the test sentences."""
        return [found.mean for found in self.samples.values()]

    @property
    def untrained_shapes(self) -> list[Shape]:
        return [self.untrained_samples[seed].mean for seed in self.samples if not self.about.external]

    @cached_property
    def metrics(self) -> dict[str, Estimate]:
        return estimates(self.shapes)

    @property
    def shown(self) -> str:
        """The index that tables give: LLP, unless some tree is not binary."""
        return "signed_colless" if any(shape.llp is None for shape in self.shapes) else "llp"

    @cached_property
    def origins(self) -> Origins:
        return trace(self.runs, self.shapes, self.untrained_shapes)

    @property
    def trained(self) -> bool:
        return any(run.steps for run in self.runs)

    @property
    def learned(self) -> bool:
        """Whether it trained. A program that prints no losses has no steps, so its trees have to tell."""
        return self.trained or any(it.untrained_trees and it.untrained_trees != it.trees for it in self.runs)

    @property
    def idle(self) -> bool:
        """Whether it is known to have taken no training step."""
        return bool(self.runs) and not (self.learned or self.about.external)

    @cached_property
    def unchanged(self) -> bool:
        """Whether it trained, and no run's trees changed."""
        return self.trained and all(run.trees == run.untrained_trees for run in self.runs)

    @property
    def loss_rose(self) -> int:
        """In how many seeds, if that is a quarter of them or more."""
        count = sum(loss_rose(run.losses, self.about.warmup) for run in self.runs)
        return count if 4 * count >= self.seeds else 0

    @property
    def left_out(self) -> int:
        """Test sentences with no shape."""
        return int((self.lengths < 3).sum())

    @property
    def one_outcome(self) -> bool:
        return self.seeds > 1 and all(run.trees == self.runs[0].trees for run in self.runs)

    @property
    def read_by_some(self) -> list[str]:
        """Files that only some of its runs read. Names that differ only in a number count as one."""
        lists = [run.provenance.loaded for run in self.runs if run.provenance.loaded is not None]
        kinds = [{re.sub(r"\d+", "N", name) for name in it if not name.startswith(ROUTES)} for it in lists]
        return sorted(set.union(*kinds) - set.intersection(*kinds)) if kinds else []

    @cached_property
    def commonest(self) -> list[tuple[Tree, int]]:
        """The example sentence's three most frequent trees, with their counts."""
        at = self.about.facts.example_index
        return Counter(
            Forest.of(run.trees).tree(at) for run in self.runs if at not in run.lost_sentences
        ).most_common(3)

    @cached_property
    def scores(self) -> Scores | None:
        runs = {run.seed: run for run in self.runs if run.f1}
        return Scores(runs, self.about.gold, self.design.deterministic, self._repeats[0]) if runs else None

    @property
    def label_counts(self) -> dict[str, int]:
        return {label: len(self.about.gold_labels[label]) for label in self.label_recall or ()}

    @cached_property
    def label_recall(self) -> dict[str, float] | None:
        """The mean over seeds, for each frequent gold label."""
        forests, about = [Forest.of(run.trees) for run in self.runs], self.about
        return label_recall(forests, about.gold, about.gold_labels) if forests and about.gold_labels else None

    @cached_property
    def gap(self) -> Gap | None:
        """On a treebank in its own direction, once the twin has runs."""
        if self.standing.leads and self.scores and self.partner and self.partner.scores:
            return self.scores.gap(self.partner.scores, self.paired_seeds(self.partner))
        return None

    @cached_property
    def seed_pairs(self) -> list[tuple[int, int]]:
        """The planned seeds two by two, where both succeeded. No seed is in two pairs."""
        done = {run.seed for run in self.runs}
        return [it for it in zip(self.planned[::2], self.planned[1::2], strict=False) if done.issuperset(it)]

    @property
    def _trained_alike(self) -> bool:
        """Whether chance had no part in training: there was none, or every seed has the same losses."""
        first, *others = (np.array(run.losses, dtype=float) for run in self.runs)
        same = (len(other) == len(first) and np.allclose(other, first, 1e-6, 0) for other in others)
        return not self.trained or (len(first) > 0 and all(same))

    @property
    def _one_reader(self) -> bool:
        """Whether it is known beforehand that every seed is the same model, reading the same words."""
        return self.about.frozen and (self.about.ensemble or self.about.naming != "own")

    @property
    def agrees_anyway(self) -> bool:
        """Whether its seeds would agree with no structure at all."""
        return self._one_reader or self.design.deterministic or self._agreement[1]

    @cached_property
    def _agreement(self) -> tuple[Measure | None, bool]:
        """Between the seeds of each pair, and whether they are evidently one fixed model."""
        trees = {run.seed: Forest.of(run.trees) for run in self.runs}
        if not self.seed_pairs or len(self.lengths) < 2:
            return None, False
        distinct = distinct_sentences(trees[self.runs[0].seed], self._repeats[0])
        if not (kept := comparable(self.lengths[self.lengths > 2], distinct)).any():
            return None, False
        rows, f1 = zip(*(agreement(trees[a], trees[b], kept) for a, b in self.seed_pairs), strict=True)
        one_model = self.one_outcome or (self._trained_alike and min(f1) > _ONE_MODEL)
        built_in = one_model or self._one_reader
        lost = len(self.planned) // 2 - len(rows)
        return Measure(np.array(rows), lost, self.design.deterministic, built_in), one_model

    @property
    def agreement(self) -> Measure | None:
        """Its table has a row for each of `seed_pairs`. One fixed model has none."""
        measure, one_model = self._agreement
        return None if one_model else measure

    @property
    def consistency(self) -> Difference | None:
        """The F1 between two seeds' trees, minus their F1 on different sentences of one length."""
        return self.agreement.estimate if self.agreement else None

    @cached_property
    def structure(self) -> list[Measure]:
        """What can show that its trees hold more than a habit, or that they do not."""
        excess = self.scores.beyond_shape(len(self.planned) - self.seeds) if self.scores else None
        return list(filter(None, (excess, self._agreement[0])))

    def _scores_json(self) -> dict[str, Any]:
        gold, scores = self.about.facts.gold, self.scores
        if gold is None:
            return {}
        facts = gold.model_dump(include={"baselines", "punctuation", "published", "reversed"})
        if scores and scores.same_shape:
            facts["baselines"]["same-shape"] = asdict(scores.same_shape)
        return {
            "f1": scores and {kind: asdict(value) for kind, value in scores.f1.items()},
            **facts,
            "excess": scores and scores.excess and {kind: asdict(it) for kind, it in scores.excess.items()},
            "lone_lengths": scores and scores.lone_lengths,
            "label_recall": self.label_recall,
            "label_counts": self.label_counts or None,
            "reversal_gap": self.gap and asdict(self.gap),
        }

    def as_json(self) -> dict[str, Any]:
        about, evidence, standing = self.about, self.evidence, self.standing
        trees = (
            {"spans": tree.spans, "brackets": written(tree, about.facts.example_words), "seeds": count}
            for tree, count in self.commonest
        )
        return {
            "cell": about.id,
            **about.parser_fields,
            "label": self.label,
            "corpus": about.corpus,
            "corpus_label": self.labels.corpus,
            "corpus_hash": about.corpus_hash,
            "symmetric": about.facts.symmetric,
            "naming": about.naming or "outdated",
            "standing": standing.kind,
            "reason": standing.reason or None,
            "counts": standing.kind == "counts",
            "superseded": standing.kind == "superseded",
            "not_used": standing.flaw,
            "planned": len(self.planned),
            "failed": len(self.errors),
            **{name: getattr(self, name) for name in ("seeds", "missing", "fixed", "left_out", "loss_rose")},
            "repeats": len(self._repeats[0]),
            **{
                name: getattr(evidence.design, name)
                for name in ("sequential", "deterministic", "repeats_guessed")
            },
            **evidence.as_json(),
            "untrained_verdict": None if about.external else self.untrained_evidence.verdict,
            "twin": self.twin and self.twin.as_json(),
            **{name: asdict(value) for name, value in self.metrics.items()},
            **asdict(self.origins),
            "seeds_needed": None if standing.flaw else evidence.seeds_needed,
            "one_outcome": self.one_outcome,
            "unchanged": self.unchanged,
            "consistency": self.consistency and asdict(self.consistency),
            "most_frequent_tree": next(trees, None),
            **self._scores_json(),
            "dropped": about.facts.dropped,
            "notes": about.corpus_notes + about.notes,
            "read_by_some": self.read_by_some,
        }
