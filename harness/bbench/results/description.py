"""A stored cell: what its runs share, as one description, with its runs and plans."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from bbench.corpora.kinds import is_renamed, origin
from bbench.corpora.rereading import rereading_notes
from bbench.errors import UsageError
from bbench.plugin.registry import built_in
from bbench.results import migration
from bbench.results.records import (
    ENSEMBLE,
    EXTERNAL,
    CorpusFacts,
    Declared,
    Naming,
    Plan,
    Record,
    reading_order,
)
from bbench.results.store import Store
from bbench.trees.forest import Forest
from bbench.util.digests import digest

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Description:
    """One parser, with one set of options, on one corpus. Nothing that reads it need know the format."""

    id: str
    plugin: str
    engine: str
    epochs: int
    options: dict[str, Any]
    changed_options: list[str]
    code_hash: str
    revision: str | None
    source_hash: str | None
    results_version: int
    provider: str  # the plugin's package with its version, or its file's name
    built_in: bool
    plugin_places: dict[
        str, str
    ]  # a hash of each path that a user's plugin was run from, and that path's end
    stated: Declared
    notes: list[str]
    warmup: int
    corpus: str  # its spec
    corpus_hash: str
    corpus_name: str | None  # the latest that the user gave it
    corpus_places: frozenset[str]  # a hash of the spec with whole paths, for each that it was run under
    facts: CorpusFacts
    naming: Naming | None  # None: all its seeds had one, where each needed its own
    reverses: frozenset[str]  # the hashes of the corpora that it was run as the twin of
    gold: Forest
    gold_labels: dict[str, list[int]]
    stated_repeats: list[int] | None
    kinds: dict[str, str]  # of test sentence, as a plan stores them
    frozen: bool  # as in a plan
    voters: frozenset[str]  # of an ensemble: the cells that it is superseded with
    asked_at: str  # when it was last asked for, if it has had a rival in its folder
    unconfirmed: bool  # whether that command went on from runs that it could not repeat
    finished_at: str
    loaded: frozenset[tuple[str, str]]  # each file that a run read, with its hash

    @property
    def external(self) -> bool:
        """Whether its trees were made elsewhere, so that nothing is known of their training."""
        return self.engine == EXTERNAL

    @property
    def ensemble(self) -> bool:
        """Whether its trees are averages of stored runs'."""
        return self.external and self.plugin == ENSEMBLE and bool(self.options)

    @property
    def fair(self) -> bool:
        """Whether a lean on this corpus alone is the parser's own."""
        return bool(self.facts.symmetric) and self.naming in ("own", "immaterial")

    @property
    def arbitrary_words(self) -> bool:
        """Whether nothing can hang on the names of its words, so that its seeds alone carry a test."""
        return self.fair or (is_renamed(self.corpus) and self.naming in ("own", "immaterial"))

    @property
    def parser_fields(self) -> dict[str, Any]:
        """What makes a parser the same parser from one corpus to the next."""
        fields = {
            name: getattr(self, name) for name in ("plugin", "engine", "epochs", "options", "code_hash")
        }
        return fields | ({"revision": self.revision} if self.revision else {})

    @cached_property
    def parser(self) -> str:
        return digest(self.parser_fields)

    @cached_property
    def declared(self) -> Declared:
        """A built-in plugin speaks for its runs of every release."""
        with suppress(UsageError):
            return Declared.by(built_in(self.plugin).parser) if self.built_in else self.stated
        return self.stated

    @cached_property
    def corpus_notes(self) -> list[str]:
        return self.facts.notes + rereading_notes(self.corpus, self.corpus_hash, self.facts.reader_version)

    def same_plugin(self, other: "Description") -> bool:
        """Whether they are one plugin on one engine. Two files that give themselves one name are not."""
        places = self.plugin_places.keys(), other.plugin_places.keys()
        named = (self.plugin, self.engine, self.built_in) == (other.plugin, other.engine, other.built_in)
        return named and (not all(places) or bool(places[0] & places[1]) or self.parser == other.parser)

    def asked_alike(self, other: "Description") -> bool:
        """Whether one command would ask for both parsers, so that they are at most two versions of one."""
        ours, theirs = ({key: it.options[key] for key in it.changed_options} for it in (self, other))
        options = ours == theirs or self.options == other.options
        return options and self.epochs == other.epochs and self.same_plugin(other)

    def same_source(self, other: "Description") -> bool:
        """Whether their corpora are one, or came from one spec and the same files."""
        ours, theirs = (it.corpus_places or {origin(it.corpus)} - {()} for it in (self, other))
        return self.corpus_hash == other.corpus_hash or not set(ours).isdisjoint(theirs)


@dataclass(frozen=True, eq=False)
class StoredCell:
    about: Description
    records: list[Record]  # by seed, failed ones too
    plans: list[Plan]  # at least one

    @cached_property
    def runs(self) -> list[Record]:
        """The successful ones."""
        return [record for record in self.records if record.status == "ok"]


def _stated(values: Iterable[Value | None], default: Value) -> Value:
    return next((value for value in values if value is not None), default)


def _stored_cell(records: Sequence[Record], plans: Sequence[Plan]) -> StoredCell:
    records = sorted(records, key=lambda record: record.seed)
    plans = sorted(plans, key=lambda plan: plan.asked_at, reverse=True) or [migration.implied_plan(records)]
    runs = [record for record in records if record.status == "ok"]
    accounts = [*(plan.blank for plan in plans), *runs, *records]  # a repeated command knows most
    facts = [account.corpus_facts for account in accounts]
    first = (runs or records or accounts)[0]
    provenance, gold = first.provenance, first.corpus_facts.gold
    reverses = [*(each.reverse_of for each in facts), gold.twin_hash if gold and gold.reversed else None]
    about = Description(
        id=first.cell,
        **{key: getattr(first, key) for key in ("plugin", "engine", "epochs", "options", "changed_options")},
        **{key: getattr(provenance, key) for key in ("code_hash", "revision", "source_hash", "corpus_hash")},
        results_version=provenance.results_version,
        provider=provenance.versions.get("plugin", ""),
        built_in=first.built_in,
        plugin_places={place: end for plan in plans for place, end in plan.plugin_place.items()},
        stated=Declared.by(max(plans, key=lambda plan: (plan.asked_at, bool(plan.plugin_place)))),
        notes=first.notes,
        warmup=_stated((account.warmup for account in accounts), migration.WARMUP),
        corpus=first.corpus,
        corpus_name=_stated((each.name for each in facts), None),
        corpus_places=frozenset(filter(None, (plan.corpus_place for plan in plans))),
        facts=first.corpus_facts,
        naming=_stated((account.naming for account in accounts), migration.naming(first)),
        reverses=frozenset(filter(None, reverses)),
        gold=Forest.of(_stated((plan.gold for plan in plans), None)),
        gold_labels=_stated((plan.gold_labels for plan in plans), {}),
        stated_repeats=_stated((each.repeats for each in facts), None),
        kinds=_stated((plan.kinds or None for plan in plans), {}),
        frozen=_stated((plan.frozen for plan in plans), migration.frozen(first)),
        voters=frozenset(plans[0].voters),
        asked_at=plans[0].asked_at,
        unconfirmed=any(plan.unconfirmed for plan in plans if plan.asked_at == plans[0].asked_at),
        finished_at=max((record.provenance.finished_at for record in records), default=""),
        loaded=frozenset(item for run in runs for item in (run.provenance.loaded or {}).items()),
    )
    return StoredCell(about, records, plans)


def gather(records: Iterable[Record], plans: Iterable[Plan] = ()) -> list[StoredCell]:
    """By corpus, and then by parser."""
    by_cell: defaultdict[str, tuple[list[Record], list[Plan]]] = defaultdict(lambda: ([], []))
    for record in records:
        by_cell[record.cell][0].append(record)
    for plan in plans:
        by_cell[plan.cell][1].append(plan)
    cells = (_stored_cell(*parts) for parts in by_cell.values())
    return sorted(cells, key=lambda cell: reading_order((cell.runs or [cell.plans[0].blank])[0]))


def stored_cells(store: Store, plugins: Collection[str], more: Iterable[Plan] = ()) -> list[StoredCell]:
    """Those of these plugins, as they will be once `more` plans are stored."""
    records = [record for name in plugins for record in store.records(name)]
    return gather(records, [*(plan for name in plugins for plan in store.plans(name)), *more])
