"""Records gathered into cells, each with its means and its verdict, and into one verdict for each parser."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

from bbench.results.records import FORMAT, Record, reading_order, trees_of
from bbench.statistics.origins import Origins, trace
from bbench.statistics.reversal import Gap, mean_f1, reversal_gap
from bbench.statistics.verdicts import FEWEST_SEEDS, Evidence, estimates, fewest_seeds, overall, weigh
from bbench.trees.f1 import F1
from bbench.trees.formats.parse import written
from bbench.trees.metrics import Shape, mean_shape
from bbench.trees.tree import Tree
from bbench.util.digests import digest
from bbench.util.estimates import Estimate


def _parser_fields(record: Record) -> dict[str, Any]:
    """What makes a parser the same parser from one corpus to the next."""
    return {
        "plugin": record.plugin,
        "engine": record.engine,
        "epochs": record.epochs,
        "options": record.options,
        "code_hash": record.provenance.code_hash,
    }


@dataclass(frozen=True)
class CellSummary:
    first: Record  # any of its runs, for what they all share
    runs: list[Record]  # those that succeeded, by seed
    shapes: list[Shape]  # each one's mean over the test sentences
    untrained_shapes: list[Shape]
    origins: Origins
    errors: dict[int, str]  # of the failed seeds
    metrics: dict[str, Estimate]
    evidence: Evidence
    left_out: int  # test sentences with no shape
    one_outcome: bool
    commonest: tuple[Tree, int] | None  # the example sentence's most frequent tree, and its count
    scores: dict[int, F1]  # on a treebank, by seed
    gap: Gap | None = None  # on a treebank in its own direction, once the twin has runs

    @property
    def seeds(self) -> int:
        return len(self.runs)

    @property
    def trained(self) -> bool:
        return any(run.steps for run in self.runs)

    @property
    def f1(self) -> dict[str, Estimate] | None:
        return mean_f1(list(self.scores.values())) if self.scores else None

    def _scores_json(self) -> dict[str, Any]:
        gold = self.first.corpus_facts.gold
        if gold is None:
            return {}
        return {
            "f1": self.f1 and {kind: asdict(value) for kind, value in self.f1.items()},
            **gold.model_dump(include={"baselines", "punctuation", "reversed"}),
            "reversal_gap": self.gap and asdict(self.gap),
        }

    def as_json(self) -> dict[str, Any]:
        first, evidence = self.first, self.evidence
        commonest = self.commonest and {
            "spans": self.commonest[0].spans,
            "brackets": written(self.commonest[0], first.corpus_facts.example_words),
            "seeds": self.commonest[1],
        }
        return {
            "cell": first.cell,
            **_parser_fields(first),
            "corpus": first.corpus,
            "corpus_hash": first.provenance.corpus_hash,
            "symmetric": first.corpus_facts.symmetric,
            "seeds": self.seeds,
            "failed": len(self.errors),
            "verdict": evidence.verdict,
            **{name: asdict(value) for name, value in self.metrics.items()},
            **asdict(self.origins),
            "direction_metric": evidence.metric,
            "direction_p": evidence.direction_p,
            "mirror_p": evidence.mirror_p,
            "seeds_needed": evidence.seeds_needed,
            "one_outcome": self.one_outcome,
            "left_out": self.left_out,
            "most_frequent_tree": commonest,
            **self._scores_json(),
            "dropped": first.corpus_facts.dropped,
            "notes": first.corpus_facts.notes + first.notes,
        }


@dataclass(frozen=True)
class ParserSummary:
    key: str  # a hash of what makes it the same parser from one corpus to the next
    cells: list[CellSummary]

    @property
    def tested(self) -> list[CellSummary]:
        """Holm's family. A cell that could never reject would only weaken the others."""
        return [cell for cell in self.symmetric if cell.evidence.seeds >= FEWEST_SEEDS]

    @property
    def symmetric(self) -> list[CellSummary]:
        return [cell for cell in self.cells if cell.first.corpus_facts.symmetric]

    @property
    def verdict(self) -> str:
        return overall([cell.evidence for cell in self.tested])

    @property
    def caveats(self) -> list[str]:
        tested, notes = self.tested, []
        if few := len(self.symmetric) - len(tested):
            notes.append(f"{few} with under {FEWEST_SEEDS} seeds left out")
        needed = fewest_seeds(len(tested))
        if self.verdict == "undecided" and any(cell.seeds < needed for cell in tested):
            notes.append(f"across {len(tested)} corpora a lean takes at least {needed} seeds on one")
        return notes

    @property
    def first(self) -> Record:
        return self.cells[0].first

    def as_json(self) -> dict[str, Any]:
        counts = {"tested_corpora": len(self.tested), "other_corpora": len(self.cells) - len(self.tested)}
        return {**_parser_fields(self.first), **counts, "verdict": self.verdict}


@dataclass(frozen=True)
class Summary:
    cells: list[CellSummary]
    parsers: list[ParserSummary]

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "cells": [cell.as_json() for cell in self.cells],
            "parsers": [parser.as_json() for parser in self.parsers],
        }


def _summarise_cell(records: list[Record], family: int) -> CellSummary:
    records = sorted(records, key=lambda record: record.seed)
    succeeded = [record for record in records if record.status == "ok"]
    first = (succeeded or records)[0]
    trees_by_seed = [trees_of(record.trees) for record in succeeded]
    examples = Counter(trees[first.corpus_facts.example_index] for trees in trees_by_seed)
    shapes = [shape for trees in trees_by_seed if (shape := mean_shape(trees))]
    untrained = [shape for record in succeeded if (shape := mean_shape(trees_of(record.untrained_trees)))]
    return CellSummary(
        first=first,
        runs=succeeded,
        shapes=shapes,
        untrained_shapes=untrained,
        origins=trace(succeeded, shapes, untrained),
        errors={record.seed: record.error or "" for record in records if record.status == "failed"},
        metrics=estimates(shapes),
        evidence=weigh(trees_by_seed, family),
        left_out=sum(tree.length < 3 for tree in trees_of(first.trees)),
        one_outcome=len(succeeded) > 1 and len(set(trees_by_seed)) == 1,
        commonest=examples.most_common(1)[0] if examples else None,
        scores={record.seed: record.f1 for record in succeeded if record.f1},
    )


def _with_gaps(cells: list[CellSummary]) -> list[CellSummary]:
    """Pair one parser's cells by content, never by name: a file may have changed between two runs."""
    scores = {cell.first.provenance.corpus_hash: cell.scores for cell in cells}
    return [
        replace(cell, gap=reversal_gap(cell.scores, scores.get(gold.twin_hash, {})))
        if (gold := cell.first.corpus_facts.gold) and not gold.reversed
        else cell
        for cell in cells
    ]


def summarise(records: Iterable[Record]) -> Summary:
    by_cell = defaultdict(list)
    for record in records:
        by_cell[record.cell].append(record)
    by_parser = defaultdict(list)
    for runs in by_cell.values():
        by_parser[digest(_parser_fields(runs[0]))].append(runs)
    cells, parsers = [], []
    for key, corpora in by_parser.items():
        corpora.sort(key=lambda runs: reading_order(runs[0]))
        family = sum(bool(runs[0].corpus_facts.symmetric) for runs in corpora)
        own = _with_gaps([_summarise_cell(runs, max(family, 1)) for runs in corpora])
        cells += own
        parsers.append(ParserSummary(key, own))
    cells.sort(key=lambda cell: reading_order(cell.first))
    parsers.sort(
        key=lambda parser: (parser.first.plugin, parser.first.engine, parser.first.epochs, parser.key)
    )
    return Summary(cells, parsers)
