"""Which runs of an experiment are due next. With `--seeds auto`, that depends on those that have ended."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import summarise
from bbench.analysis.versions import stamped
from bbench.corpora.kinds import place
from bbench.corpora.sentence_kinds import marks_among_test_words, packed, sentence_kinds
from bbench.errors import UsageError
from bbench.results.description import StoredCell
from bbench.results.folder import Folder
from bbench.results.models import model_file
from bbench.results.plans import Plan
from bbench.results.records import Record, repeats_itself
from bbench.results.store import Store
from bbench.running.cell import Cell
from bbench.running.experiment import FIRST_LOOK, Auto, Experiment
from bbench.running.recorder import header_of
from bbench.running.schedule import Backlog, shard
from bbench.util.digests import digest
from bbench.util.privacy import names_the_user


def next_look(seeds: int) -> int:
    """About a sixth more. It ignores --jobs, so that a cell gets the same seeds on every machine."""
    return seeds + 2 * max(1, seeds // 12)


def has_extras(cell: Cell, record: Record, store: Store) -> bool:
    """Whether a stored run has all that the cell asks for besides its trees."""
    tracked = record.llp_by_epoch is not None or not cell.track
    return tracked and (not cell.keep_model or model_file(store, record).exists())


def _plugin_place(cell: Cell) -> dict[str, str]:
    if cell.built_in:
        return {}
    file = Path(cell.source)
    end = "/".join(file.parts[-2:])
    return {digest(cell.source): file.name if names_the_user(end) else end}


def planned(cell: Cell, seeds: range, sequential: bool = False) -> Plan:
    return Plan(
        seeds=(seeds.start, seeds.stop, seeds.step),
        sequential=sequential,
        header=header_of(cell),
        gold=cell.corpus.gold.forest() if cell.corpus.gold else None,
        kinds={kind: packed(members) for kind, members in sentence_kinds(cell.corpus).items()},
        marks=packed(marks_among_test_words(cell.corpus)) if cell.corpus.gold else None,
        gold_labels=cell.corpus.gold.label_places() if cell.corpus.gold else None,
        plugin_place=_plugin_place(cell),
        corpus_place=place(cell.corpus.spec),
        ablation=cell.ablation,
        **asdict(cell.declared),
    )


def _first_seeds(seeds: range | Auto, before: StoredCell | None) -> range:
    """`auto` goes on from wherever the folder is."""
    if isinstance(seeds, range):
        return seeds
    begun = {record.seed for record in before.records} if before else set()
    begun.update(*(plan.range for plan in before.plans) if before else ())
    reached = next(seed for seed in range(len(begun) + 1) if seed not in begun)
    return range(min(max(reached, FIRST_LOOK), seeds.most))


class _Entry:
    """One cell's part of the agenda. Its seeds are judged by this command's design, whatever came before."""

    def __init__(
        self, cell: Cell, seeds: range | Auto, share: Sequence[int], before: StoredCell | None
    ) -> None:
        self.cell = cell
        self.seeds = _first_seeds(seeds, before)
        self.share = set(share)  # the seeds that this command may train
        self.begun = planned(cell, self.seeds, isinstance(seeds, Auto))
        self.stored = {run.seed: run for run in before.runs} if before else {}
        tried = {record.seed for record in before.records} if before else set()
        self.failed_before = tried - set(self.stored)
        self.records: dict[int, Record] = {}  # those that the command reports on
        self.underway: set[int] = set()

    def reuse(self, store: Store) -> None:
        """Take the stored runs, but for those that lack a track or a model."""
        self.records = {seed: run for seed, run in self.stored.items() if has_extras(self.cell, run, store)}
        if any(run.llp_by_epoch for run in self.not_reused):  # they must lose nothing by running again
            self.cell = replace(self.cell, track=True)

    @property
    def not_reused(self) -> list[Record]:
        return [run for seed, run in self.stored.items() if seed in self.share and seed not in self.records]

    @property
    def ended(self) -> list[Record]:
        return [self.records[seed] for seed in self.seeds if seed in self.records]

    @property
    def missing(self) -> list[int]:
        seeds = [seed for seed in self.seeds if seed in self.share and seed not in self.records]
        if self.cell.may_repeat and repeats_itself(self.ended):
            return [seed for seed in seeds if seed in self.failed_before]
        return seeds

    @property
    def plan(self) -> Plan:
        return self.begun.model_copy(update={"seeds": (self.seeds.start, self.seeds.stop, self.seeds.step)})

    def backlog(self, seeds: list[int]) -> Backlog:
        failed = len(self.failed_before.intersection(seeds))
        return Backlog(self.cell, self.ended, seeds, failed, list(self.stored.values()))


def _shares(cells: Sequence[Cell], seeds: range | Auto, part: str) -> Sequence[Sequence[int]]:
    if isinstance(seeds, range):
        return shard(cells, seeds, part)
    if shard(cells[:1], range(2), part) != [[0, 1]]:
        raise UsageError("--seeds auto takes each cell's seeds in order, so it has no shards. Give a number.")
    return [range(seeds.most)] * len(cells)


class Agenda:
    """A stored run is reused only if its plugin is built in, or the experiment resumes."""

    def __init__(
        self,
        cells: Sequence[Cell],
        experiment: Experiment,
        folder: Folder,
        part: str,
        trained: Sequence[Record] = (),
    ) -> None:
        """`trained` are the runs that the command has made already."""
        self.cells = cells
        self.folder = folder
        self.resume = experiment.resume
        self._experiment = experiment
        self._part = part
        self._most = experiment.seeds.most if isinstance(experiment.seeds, Auto) else 0
        self._settled: set[str] = set()
        self._entries: dict[str, _Entry] = {}
        stored = {cell.about.id: cell for cell in folder.cells}
        models = Store(folder.root or Path())
        for cell, share in zip(cells, _shares(cells, experiment.seeds, part), strict=True):
            entry = self._entries[cell.id] = _Entry(cell, experiment.seeds, share, stored.get(cell.id))
            if cell.built_in or self.resume:
                entry.reuse(models)
        for record in trained:
            self._entries[record.cell].records[record.seed] = record
        for plan in stamped([entry.begun for entry in self._entries.values()], folder):
            self._entries[plan.cell].begun = plan
        self._extend()

    def continued(self, cells: Sequence[Cell], plans: Sequence[Plan], trained: Sequence[Record]) -> "Agenda":
        """The same command's, once it has stored these plans and made these runs."""
        return Agenda(cells, self._experiment, self.folder.with_plans(plans), self._part, trained)

    @property
    def _of_users(self) -> list[_Entry]:
        return [entry for entry in self._entries.values() if not entry.cell.built_in]

    @property
    def to_repeat(self) -> list[Record]:
        """The stored runs of users' plugins that must be trained again, and compared."""
        return [run for entry in self._of_users for run in entry.not_reused]

    def repeats(self) -> list[Backlog]:
        return [entry.backlog([run.seed for run in entry.not_reused]) for entry in self._of_users]

    @property
    def lacking_extras(self) -> int:
        """How many stored runs would be reused if they had a track or a model."""
        reusing = (entry for entry in self._entries.values() if entry.cell.built_in or self.resume)
        return sum(len(entry.not_reused) for entry in reusing)

    @property
    def missing(self) -> int:
        return sum(len(entry.missing) for entry in self._entries.values())

    @property
    def records(self) -> list[Record]:
        return [record for entry in self._entries.values() for record in entry.ended]

    @property
    def plans(self) -> list[Plan]:
        return [entry.plan for entry in self._entries.values()]

    @property
    def backlogs(self) -> list[Backlog]:
        return [entry.backlog(entry.missing) for entry in self._entries.values()]

    def _ready(self) -> list[_Entry]:
        """Those that have done what they had to, and may need more seeds."""
        entries = (entry for key, entry in self._entries.items() if key not in self._settled)
        return [entry for entry in entries if self._most and not entry.underway and not entry.missing]

    def _extend(self) -> list[_Entry]:
        """Look at each cell that is ready, together with its twin, and give more seeds to the undecided."""
        grown: list[_Entry] = []
        while ready := {entry.cell.id: entry for entry in self._ready()}:
            pairs: list[set[CellSummary]] = []
            for cell in summarise(Folder(self.records, self.plans)).cells:
                pair = {cell, cell.twin_cell or cell}
                if all(own.about.id in ready for own in pair) and pair not in pairs:
                    pairs.append(pair)
            if not pairs:
                break
            for pair in pairs:
                entries = [ready[cell.about.id] for cell in pair]
                fewest, most = (own(len(entry.seeds) for entry in entries) for own in (min, max))
                if fewest == most and (most >= self._most or all(cell.settled for cell in pair)):
                    self._settled |= {entry.cell.id for entry in entries}
                    continue
                for entry in entries:
                    entry.seeds = range(most if fewest < most else min(next_look(most), self._most))
                grown += entries
        return grown

    def due(self) -> list[Backlog]:
        """Hand out the runs that can begin now."""
        backlogs = []
        busy = {entry.cell.training for entry in self._entries.values() if entry.underway}
        for entry in self._entries.values():
            if entry.cell.training not in busy and (seeds := entry.missing):
                if entry.cell.may_repeat and (unproven := 2 - len(entry.ended)) > 0:
                    seeds = seeds[:unproven]  # the rest may only repeat them
                entry.underway = set(seeds)
                backlogs.append(entry.backlog(seeds))
        return backlogs

    def enter(self, record: Record) -> list[Plan] | None:
        """None while its cell has other runs underway. Otherwise, the plans that have grown."""
        entry = self._entries[record.cell]
        entry.records[record.seed] = record
        entry.underway.discard(record.seed)
        return None if entry.underway else [own.plan for own in self._extend()]
