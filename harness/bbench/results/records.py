"""The record of one run, as it is stored and exported. docs/formats.md describes each field."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    PlainSerializer,
    PlainValidator,
    SerializationInfo,
    model_validator,
)

from bbench.errors import UsageError
from bbench.trees.f1 import F1
from bbench.trees.forest import Forest

FORMAT = 1  # of what commands print, and of most stored records
PACKED_FORMAT = 2  # of a stored record with many trees, which are then compressed
EXTERNAL = "external"  # the engine of trees that were made elsewhere
ENSEMBLE = "ensemble"  # the plugin, on that engine, of trees that were averaged from stored runs
MAX_SEEDS = 100_000
NO_STEP = "It took no training step, so these are its untrained trees."
NO_LOSSES = "The program reported no losses, so its epochs and steps were not counted."
#: Of the words: each seed has its own; one serves all and cannot matter; or one serves all and may matter.
Naming = Literal["own", "immaterial", "fixed"]


def _forest(stored: Any) -> Forest:
    try:
        return Forest.unpacked(*stored["packed"]) if isinstance(stored, dict) else Forest.of(stored)
    except (TypeError, KeyError, OverflowError, zlib.error) as error:
        raise ValueError("trees are lists of spans") from error


def _written(trees: Forest, info: SerializationInfo) -> Any:
    forest = Forest.of(trees)
    return {"packed": forest.packed()} if info.round_trip else forest.lists()


#: `model_dump` gives lists of spans, or with `round_trip` the packed form.
Trees = Annotated[Forest, PlainValidator(_forest), PlainSerializer(_written)]


class Part(BaseModel):
    # Fields that a later release adds within one format are kept, so its records still export whole.
    model_config = ConfigDict(frozen=True, extra="allow", arbitrary_types_allowed=True)


class GoldFacts(Part):
    punctuation: str  # keep, drop or penn
    reversed: bool
    twin_hash: str  # the corpus hash of the same treebank in the other direction
    baselines: dict[str, F1]
    published: bool = False  # whether F1 follows the compound PCFG's script


class CorpusFacts(Part):
    symmetric: bool | None
    reason: str | None  # why it is not
    notes: list[str]
    example_index: int  # the test sentence whose tree a summary shows
    example_words: list[str]
    reader_version: int = 0  # of the code that read its file
    dropped: dict[str, int] = {}  # of a file's sentences and words, by cause
    gold: GoldFacts | None = None
    reverse_of: str | None = None  # the corpus hash of the one that it is the twin of
    name: str | None = None  # the user's own label
    repeats: list[int] | None = None  # the test sentences that repeat an earlier one; None in older runs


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
    processor: str | None = None
    # These three are for a plugin that is not built in.
    source_hash: str | None = None  # of its code alone, whatever its options
    loaded: dict[str, str] | None = None  # the hash of each file that the run read, where that was watched
    revision: str | None = None  # it differs after the plugin's files or behaviour have changed

    def rounds_like(self, other: "Provenance") -> bool:
        """Whether the same code would give the two runs the same numbers, as far as is known."""
        ours, theirs = (
            [*map(it.versions.get, ("numpy", "torch")), it.device, it.batch_seeds] for it in (self, other)
        )
        return ours == theirs and len({self.processor, other.processor} - {None}) < 2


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
    trees: Trees | None
    untrained_trees: Trees | None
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
    # With --track: the untrained model's, then one for each epoch.
    llp_by_epoch: list[float | None] | None = None
    signed_colless_by_epoch: list[float | None] | None = None

    #: The test sentences that a fixed system gave no tree for. Theirs in `trees` is one that scores 0.
    lost_sentences: list[int] = []

    noun: ClassVar[str] = "run"

    @property
    def owner(self) -> str:
        return self.plugin

    @property
    def built_in(self) -> bool:
        return self.provenance.versions.get("plugin", "").startswith("bbench ")

    @property
    def answered(self) -> Forest:
        """Its trees, with no span for a lost sentence."""
        return Forest.of(self.trees).without(self.lost_sentences)

    @property
    def outcome(self) -> Forest | None:
        """What two copies must agree on. A failed run has none."""
        return self.trees if self.status == "ok" else None

    @property
    def preference(self) -> tuple[Any, ...]:
        """Among copies: a success, then a tracked one, then the earliest."""
        trees = Forest.of(self.trees).packed()
        return self.status != "ok", self.llp_by_epoch is None, self.provenance.finished_at, trees

    @model_validator(mode="after")
    def _has_its_trees(self) -> Self:
        began = self.untrained_trees is not None or self.engine == EXTERNAL
        if self.status == "ok" and not (self.trees and began):
            raise ValueError("a successful run has trees")
        if any(not 0 <= at < len(self.trees or ()) for at in self.lost_sentences):
            raise ValueError("a lost sentence is a test sentence")
        return self


@dataclass(frozen=True)
class Declared:
    """What a plugin says of itself, for whoever reads its runs without it. See `Parser`."""

    citation: str = ""
    fair_decoder: Mapping[str, Any] | None = None
    random_weights: Mapping[str, Any] | None = None
    only_decodes: bool = False

    @classmethod
    def by(cls, source: object) -> "Declared":
        """A `Parser` or a `Plan`."""
        return cls(*(getattr(source, each.name) for each in fields(cls)))


class Plan(Part):
    """The seeds that a command set out to run in one cell, so that a folder knows which are missing."""

    format: Literal[1] = 1
    seeds: tuple[int, int, int]  # a range's start, stop and step
    sequential: bool  # the number of seeds depended on their results
    blank: Record  # what all the cell's runs share
    gold: Trees | None = None  # a treebank's test trees
    kinds: dict[str, str] = {}  # for each kind of sentence, a bit for each test sentence, in hexadecimal
    #: Whether the parser never sees the training sentences; in an ensemble, whether a voter `agrees_anyway`.
    frozen: bool | None = None  # None in older plans
    gold_labels: dict[str, list[int]] | None = None  # for each frequent label, its places among their spans
    asked_at: str = ""  # where another version of the cell is in the folder: when this one was last asked for
    plugin_place: dict[str, str] = {}  # for a user's plugin: a hash of its whole path, and that path's end
    corpus_place: str | None = None  # for a corpus from a file: a hash of its spec with whole paths
    unconfirmed: bool = False  # it went on from stored runs that could not be repeated
    ablation: bool = False  # it was run only to explain another cell's lean
    voters: list[str] = []  # of an ensemble: the cells that it averages, if they were current then
    # The fields of `Declared`.
    citation: str = ""
    fair_decoder: dict[str, Any] | None = None
    random_weights: dict[str, Any] | None = None
    only_decodes: bool = False

    @property
    def cell(self) -> str:
        return self.blank.cell

    @property
    def owner(self) -> str:
        return self.blank.plugin

    @property
    def range(self) -> range:
        return range(*self.seeds)

    def _told(self) -> list[object]:
        blank, facts = self.blank, self.blank.corpus_facts
        places = self.plugin_place or None, self.corpus_place
        told = self.kinds or None, self.frozen, self.gold_labels
        return [
            facts.reverse_of,
            facts.repeats,
            *told,
            blank.naming,
            blank.warmup,
            self.citation or None,
            *places,
        ]

    def covers(self, other: "Plan") -> bool:
        """Whether it says all that the other does. A fixed number of seeds is a design of its own."""
        ours, theirs = set(self.range), set(other.range)
        seeds = self.sequential == other.sequential and (
            ours >= theirs if self.sequential else ours == theirs
        )
        told = all(said in (None, mine) for mine, said in zip(self._told(), other._told(), strict=True))
        return seeds and told and self.asked_at >= other.asked_at and self.ablation <= other.ablation


def repeats_itself(runs: Sequence[Record]) -> bool:
    """Whether every seed would give these runs' trees. A second run guards against unseen chance."""
    enough = len(runs) > 1 or any(run.engine == EXTERNAL for run in runs)  # a fixed system has just one
    return enough and all(run.deterministic and run.trees == runs[0].trees for run in runs)


def too_new(path: Path, stored_format: object) -> UsageError:
    return UsageError(
        f"{path} has format {stored_format}, and this bbench reads up to {PACKED_FORMAT}. Upgrade bbench."
    )


def reading_order(record: Record) -> tuple[Any, ...]:
    """By corpus, with L=5 before L=10, and then by parser."""
    parts = re.split(r"(\d+(?:\.\d+)?)", record.corpus)
    corpus = [float(part) if at % 2 else part for at, part in enumerate(parts)]
    return corpus, record.provenance.corpus_hash, record.epochs, record.engine, record.plugin, record.cell
