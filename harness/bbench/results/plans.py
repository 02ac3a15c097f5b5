"""A plan: the seeds that a command set out to run in one cell, so that a folder knows which are missing."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from bbench.results.records import Header, Part, Record, Trees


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


class Averaged(Part):
    """What an ensemble was made of, in terms that hold in any folder. Its label does not."""

    plugins: str  # a hash of which plugins vote
    asked: str  # and of their epochs and options, with the ensemble's own
    doubts: list[str]  # why the runs that it averages fail a gate, whatever their verdict
    mirrored: bool = False  # twins vote, and the two directions share their draws of ties
    voters_f1: float | None = None  # the mean F1 by sentence of the voters that read this direction

    @model_serializer(mode="wrap")
    def _as_stored(self, fields_of: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A plan is named by its content, so an older one must not gain a field."""
        return {name: value for name, value in fields_of(self).items() if name in self.model_fields_set}


class Plan(Part):
    format: Literal[1] = 1
    seeds: tuple[int, int, int]  # a range's start, stop and step
    sequential: bool  # the number of seeds depended on their results
    header: Header
    gold: Trees | None = None  # a treebank's test trees
    #: For each kind of sentence, a bit for each test sentence, in hexadecimal.
    kinds: dict[str, str] = Field(default_factory=dict)
    marks: str | None = None  # likewise for each test word, whether it is a mark; only with gold trees
    gold_labels: dict[str, list[int]] | None = None  # for each frequent label, its places among their spans
    asked_at: str = ""  # where another version of the cell is in the folder: when this one was last asked for
    #: For a user's plugin: a hash of its whole path, and that path's end.
    plugin_place: dict[str, str] = Field(default_factory=dict)
    corpus_place: str | None = None  # for a corpus from a file: a hash of its spec with whole paths
    unconfirmed: bool = False  # an earlier release went on from stored runs that it could not repeat
    ablation: bool = False  # it was run only to explain another cell's lean
    #: Of an ensemble: the cells that it averages, if they were current then.
    voters: list[str] = Field(default_factory=list)
    averaged: Averaged | None = None  # stored only for an ensemble
    # The fields of `Declared`.
    citation: str = ""
    fair_decoder: dict[str, Any] | None = None
    random_weights: dict[str, Any] | None = None
    only_decodes: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_stored(cls, stored: Any) -> Any:
        """Both formats spell the header as `blank`, the record of a run that never began."""
        if not isinstance(stored, dict) or "blank" not in stored:
            return stored
        others = {name: value for name, value in stored.items() if name != "blank"}
        return others | {"header": Record.model_validate(stored["blank"]).header}

    @model_serializer(mode="wrap")
    def _as_stored(self, dump: SerializerFunctionWrapHandler, info: SerializationInfo) -> dict[str, Any]:
        stored = dump(self)
        del stored["header"]
        for name in ("averaged", "marks"):
            if stored[name] is None:
                del stored[name]
        blank = self.header.record(seed=0).model_dump(mode=info.mode, exclude={"untrained_lost_sentences"})
        return stored | {"blank": blank}

    @property
    def cell(self) -> str:
        return self.header.cell

    @property
    def owner(self) -> str:
        return self.header.plugin

    @property
    def range(self) -> range:
        return range(*self.seeds)

    def _told(self) -> list[object]:
        """What older plans may lack, with None for what this one lacks."""
        header = self.header
        return [
            header.corpus_facts.reverse_of,
            header.corpus_facts.repeats,
            header.naming,
            header.warmup,
            self.kinds or None,
            self.marks,
            self.gold_labels,
            self.citation or None,
            self.plugin_place.keys() or None,
            self.corpus_place,
        ]

    def covers(self, other: "Plan") -> bool:
        """Whether it says all that the other does. A fixed number of seeds is a design of its own."""
        ours, theirs = set(self.range), set(other.range)
        seeds = self.sequential == other.sequential and (
            ours >= theirs if self.sequential else ours == theirs
        )
        told = all(said in (None, mine) for mine, said in zip(self._told(), other._told(), strict=True))
        return seeds and told and self.asked_at >= other.asked_at and self.ablation <= other.ablation
