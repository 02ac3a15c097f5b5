"""A stored cell: what its runs share, as one description, with its runs and plans."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from bbench.corpora.grammar import editions_of_one
from bbench.corpora.kinds import is_renamed, origin
from bbench.corpora.rereading import rereading_notes
from bbench.errors import UsageError
from bbench.plugin.output import INVALID
from bbench.plugin.registry import built_in
from bbench.results import migration
from bbench.results.hashes import Hashes, conflicts, hashes_of
from bbench.results.plans import Averaged, Declared, Plan
from bbench.results.records import ENSEMBLE, EXTERNAL, CorpusFacts, Naming, Record, reading_order
from bbench.trees.forest import Forest
from bbench.util.digests import digest
from bbench.util.privacy import without_paths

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
    #: A hash of each path that a user's plugin was run from, and that path's end.
    plugin_places: dict[str, str]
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
    marks: str | None  # likewise
    voters: frozenset[str]  # of an ensemble: the cells that it is superseded with
    averaged: Averaged | None  # of an ensemble, unless an earlier release made it
    ablation: bool  # it was only ever run to explain another cell's lean
    asked_at: str  # when it was last asked for, if it has had a rival in its folder
    unconfirmed: bool  # whether that command went on from runs that it could not repeat
    finished_at: str
    hashes: Hashes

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
    def plugin_argument(self) -> str:
        """What `--plugin` takes, in the folder of a plugin's file."""
        return f"./{self.provider}" if self.provider.endswith((".py", ".toml")) else self.plugin

    @property
    def parser_fields(self) -> dict[str, Any]:
        """What makes a parser the same parser from one corpus to the next."""
        fields = {
            name: getattr(self, name) for name in ("plugin", "engine", "epochs", "options", "code_hash")
        }
        return fields | ({"revision": self.revision} if self.revision else {})

    @cached_property
    def compared_options(self) -> dict[str, Any]:
        """They stay the same when `pack --no-words` hides a path."""
        return without_paths(self.options)

    @cached_property
    def parser(self) -> str:
        return digest(self.parser_fields | {"options": self.compared_options})

    @cached_property
    def given_options(self) -> dict[str, Any]:
        """Those that differ from the plugin's defaults."""
        return {key: self.compared_options[key] for key in self.changed_options}

    @cached_property
    def declared(self) -> Declared:
        """A built-in plugin speaks for its runs of every release."""
        with suppress(UsageError):
            return Declared.by(built_in(self.plugin).parser) if self.built_in else self.stated
        return self.stated

    @cached_property
    def reading_doubts(self) -> list[str]:
        return rereading_notes(self.corpus, self.corpus_hash, self.facts.reader_version)

    @property
    def corpus_notes(self) -> list[str]:
        return self.facts.notes + self.reading_doubts

    def same_plugin(self, other: "Description") -> bool:
        """Whether they are of one plugin. Two files that give themselves one name are not."""
        if (self.plugin, self.external, self.built_in) != (other.plugin, other.external, other.built_in):
            return False
        if self.ensemble or other.ensemble:
            same_voters = self.averaged and other.averaged and self.averaged.plugins == other.averaged.plugins
            return bool(same_voters) or self.options.get("of") == other.options.get("of")
        if not (self.plugin_places and other.plugin_places):
            return True
        same_place = not self.plugin_places.keys().isdisjoint(other.plugin_places)
        return same_place or self.source_hash == other.source_hash

    def asked_alike(self, other: "Description") -> bool:
        """Whether one command would ask for both parsers, so that they are at most two versions of one."""
        if self.averaged and other.averaged and self.averaged.asked == other.averaged.asked:
            return True  # whatever their voters' labels are
        same_options = (
            self.given_options == other.given_options or self.compared_options == other.compared_options
        )
        same_training = (self.engine, self.epochs) == (other.engine, other.epochs)
        return same_options and same_training and self.same_plugin(other)

    def same_source(self, other: "Description") -> bool:
        """Whether their corpora are one, or came from one spec and the same files."""
        if editions_of_one(self.corpus, other.corpus):
            return True
        ours, theirs = (it.corpus_places or {origin(it.corpus)} - {()} for it in (self, other))
        return self.corpus_hash == other.corpus_hash or not set(ours).isdisjoint(theirs)


@dataclass(eq=False)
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


def _stored_cell(identity: str, records: Sequence[Record], plans: Sequence[Plan]) -> StoredCell:
    records = sorted(records, key=lambda record: record.seed)
    plans = sorted(plans, key=lambda plan: plan.asked_at, reverse=True) or [migration.implied_plan(records)]
    runs = [record for record in records if record.status == "ok"]
    latest_plan = plans[0]
    first = (runs or records)[0].header if records else latest_plan.header
    accounts = [*(plan.header for plan in plans), first]  # a repeated command knows most
    facts = [account.corpus_facts for account in accounts] + [record.corpus_facts for record in records]
    faults = [note for run in runs for note in run.notes if note.startswith(INVALID)]
    other_faults = [] if set(faults) & set(first.notes) else faults  # perhaps only a later seed had one
    provenance = first.provenance
    gold = first.corpus_facts.gold
    reverses = [*(each.reverse_of for each in facts), gold.twin_hash if gold and gold.reversed else None]
    about = Description(
        id=identity,
        **{key: getattr(first, key) for key in ("plugin", "engine", "epochs", "options", "changed_options")},
        **{key: getattr(provenance, key) for key in ("code_hash", "revision", "source_hash", "corpus_hash")},
        results_version=provenance.results_version,
        provider=provenance.versions.get("plugin", ""),
        built_in=provenance.built_in,
        plugin_places={place: end for plan in plans for place, end in plan.plugin_place.items()},
        stated=Declared.by(max(plans, key=lambda plan: (plan.asked_at, bool(plan.plugin_place)))),
        notes=[*first.notes, *other_faults[:1]],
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
        marks=_stated((plan.marks for plan in plans), None),
        voters=frozenset(latest_plan.voters),
        averaged=latest_plan.averaged,
        ablation=all(plan.ablation for plan in plans),
        asked_at=latest_plan.asked_at,
        unconfirmed=any(plan.unconfirmed for plan in plans if plan.asked_at == latest_plan.asked_at),
        finished_at=max((record.provenance.finished_at for record in records), default=""),
        hashes=hashes_of(runs),
    )
    return StoredCell(about, records, plans)


def _kept_apart(identity: str, records: list[Record], plans: list[Plan]) -> Iterator[StoredCell]:
    """One cell; or one for each version, where merged shards turn out to have run different code."""
    contested = conflicts(hashes_of(records))
    if not contested:
        yield _stored_cell(identity, records, plans)
        return
    versions = defaultdict(list)
    for record in records:
        version = digest(sorted(value for name, value in hashes_of([record]) if name in contested))
        versions[version].append(record)
    for version, its_records in versions.items():
        yield _stored_cell(f"{identity}-{version[:6]}", its_records, plans)


def gather(records: Iterable[Record], plans: Iterable[Plan] = ()) -> list[StoredCell]:
    """By corpus, and then by parser."""
    by_cell: defaultdict[str, tuple[list[Record], list[Plan]]] = defaultdict(lambda: ([], []))
    for record in records:
        by_cell[record.cell][0].append(record)
    for plan in plans:
        by_cell[plan.cell][1].append(plan)
    cells = [cell for identity, parts in by_cell.items() for cell in _kept_apart(identity, *parts)]
    return sorted(cells, key=lambda cell: reading_order(cell.runs[0] if cell.runs else cell.plans[0].header))


def described(plan: Plan) -> Description:
    """A cell that has no run yet."""
    return _stored_cell(plan.cell, [], [plan]).about
