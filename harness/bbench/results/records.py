"""The record of one run, as it is stored and exported. docs/results.md describes each field."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from bbench.errors import UsageError
from bbench.trees.f1 import F1
from bbench.trees.tree import Span, Tree

FORMAT = 1
MAX_SEEDS = 100_000
#: Of the words: each seed has its own; one serves all and cannot matter; or one serves all and may matter.
Naming = Literal["own", "immaterial", "fixed"]


class Part(BaseModel):
    # Fields that a later release adds within one format are kept, so its records still export whole.
    model_config = ConfigDict(frozen=True, extra="allow")


class GoldFacts(Part):
    punctuation: str  # keep or drop
    reversed: bool
    twin_hash: str  # the corpus hash of the same treebank in the other direction
    baselines: dict[str, F1]


class CorpusFacts(Part):
    symmetric: bool | None
    reason: str | None  # why it is not
    notes: list[str]
    example_index: int  # the test sentence whose tree a summary shows
    example_words: list[str]
    dropped: dict[str, int] = {}  # of a file's sentences and words, by cause
    gold: GoldFacts | None = None
    reverse_of: str | None = None  # the corpus hash of the one that it is the twin of


class Provenance(Part):
    versions: dict[str, str]
    corpus_hash: str
    results_version: int
    code_hash: str
    pin: dict[str, str] | None = None
    patches: list[str] = []
    image: str | None = None
    worker_versions: dict[str, str] | None = None  # of the process that ran the authors' code
    device: str
    batch_seeds: int
    finished_at: str


class Record(Part):
    format: Literal[1] = 1
    cell: str
    plugin: str
    engine: str
    corpus: str
    seed: int
    options: dict[str, Any]
    changed_options: list[str]  # those that differ from the plugin's defaults
    status: Literal["ok", "failed"]
    error: str | None
    notes: list[str]
    epochs: int
    epochs_run: int
    steps: int
    losses: list[float | None]  # None: not a finite number
    cpu_seconds: float
    trees: list[list[Span]] | None
    untrained_trees: list[list[Span]] | None
    ties: int | None = None  # over all test sentences; None where the parser does not count them
    untrained_ties: int | None = None
    f1: F1 | None = None  # on a treebank
    untrained_f1: F1 | None = None
    corpus_facts: CorpusFacts
    provenance: Provenance
    # The first release stored none of these three.
    naming: Naming | None = None
    warmup: int | None = None  # first epochs, whose loss is not comparable with later ones
    deterministic: bool = False  # it neither trained nor used a random number

    @model_validator(mode="after")
    def _has_its_trees(self) -> Self:
        if self.status == "ok" and (self.trees is None or self.untrained_trees is None):
            raise ValueError("a successful run has trees")
        return self


class Plan(Part):
    """The seeds that a command set out to run in one cell, so that a folder knows which are missing."""

    format: Literal[1] = 1
    seeds: tuple[int, int, int]  # a range's start, stop and step
    sequential: bool  # the number of seeds depended on their results
    blank: Record  # what all the cell's runs share
    gold: list[list[Span]] | None = None  # a treebank's test trees

    def covers(self, other: "Plan") -> bool:
        twins = other.blank.corpus_facts.reverse_of in (None, self.blank.corpus_facts.reverse_of)
        facts = (self.blank.naming, self.blank.warmup) == (other.blank.naming, other.blank.warmup)
        wider = set(range(*self.seeds)).issuperset(range(*other.seeds))
        return twins and facts and wider and self.sequential >= other.sequential


def repeats_itself(runs: Sequence[Record]) -> bool:
    """Whether every seed would give these runs' trees. A second run guards against unseen chance."""
    return len(runs) > 1 and all(run.deterministic and run.trees == runs[0].trees for run in runs)


def one_each(records: Iterable[Record]) -> list[Record]:
    """One record for each run, however many copies there are; a success beats a failure."""
    best: dict[tuple[str, int], Record] = {}
    for record in records:
        if record.status == "ok" or (record.cell, record.seed) not in best:
            best[record.cell, record.seed] = record
    return [best[key] for key in sorted(best)]


def too_new(path: Path, stored_format: object) -> UsageError:
    return UsageError(
        f"{path} has format {stored_format}, and this bbench reads up to {FORMAT}. Upgrade bbench."
    )


@lru_cache(maxsize=4096)
def _tree(spans: tuple[Span, ...]) -> Tree:
    return Tree.from_spans(spans)


def trees_of(stored: Sequence[Sequence[Span]] | None) -> tuple[Tree, ...]:
    return tuple(_tree(tuple(spans)) for spans in stored or ())


def reading_order(record: Record) -> tuple[Any, ...]:
    """By corpus, with L=5 before L=10, and then by parser."""
    parts = re.split(r"(\d+(?:\.\d+)?)", record.corpus)
    corpus = [float(part) if at % 2 else part for at, part in enumerate(parts)]
    return corpus, record.provenance.corpus_hash, record.epochs, record.engine, record.plugin, record.cell


def without_words(record: Record) -> Record:
    facts = record.corpus_facts
    numbers = [str(at + 1) for at in range(len(facts.example_words))]
    return record.model_copy(update={"corpus_facts": facts.model_copy(update={"example_words": numbers})})
