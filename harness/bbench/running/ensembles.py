"""New cells from stored runs, by averaging their trees. Nothing is trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby
from statistics import fmean
from typing import Any, NamedTuple

from bbench.analysis.cells import CellSummary
from bbench.analysis.gate import inherited_doubts
from bbench.analysis.summary import ParserSummary, Summary
from bbench.errors import UsageError
from bbench.results.plans import Averaged, Plan
from bbench.results.records import ENSEMBLE, EXTERNAL, Header, Naming, Provenance, Record
from bbench.running.recorder import versions
from bbench.running.voting import elected
from bbench.trees.f1 import F1, Tally, all_matches, shortest_scored
from bbench.trees.forest import Forest
from bbench.trees.tree import Tree
from bbench.util.digests import digest
from bbench.util.listener import Listener
from bbench.util.seeding import stream
from bbench.util.wording import counted

USUAL_SIZE = 3  # where nothing but seeds is averaged
_NAMINGS: tuple[Naming, ...] = ("fixed", "own", "immaterial")  # the first that any voter has holds for all


class _Voter(NamedTuple):
    cell: CellSummary
    mirrored: bool  # it read the reversed corpus

    def run(self, seed: int) -> Record | None:
        cell = self.cell
        return (
            cell.runs[0]
            if cell.design.deterministic
            else next((it for it in cell.records if it.seed == seed), None)
        )


@dataclass(frozen=True)
class _Ensemble:
    """One new cell. The run with seed s averages the seeds from s to s + size − 1.

    So two runs share no seed, and `compare` pairs each with one of its own members and no other's.
    """

    voters: Sequence[_Voter]
    options: dict[str, Any]
    size: int
    doubts: Sequence[str] = ()

    @cached_property
    def _seeded(self) -> list[CellSummary]:
        return [voter.cell for voter in self.voters if not voter.cell.design.deterministic]

    @cached_property
    def planned(self) -> set[int]:
        """The seeds that all its voters set out to run."""
        return set.intersection(*(set(cell.planned) for cell in self._seeded)) if self._seeded else set()

    @cached_property
    def seeds(self) -> list[int]:
        firsts = (seed for seed in sorted(self.planned) if seed % self.size == 0)
        whole = [seed for seed in firsts if self.planned.issuperset(range(seed, seed + self.size))]
        return whole if self._seeded else [0]

    def _members(self, seed: int) -> list[tuple[_Voter, Record | None]]:
        return [(voter, voter.run(one)) for voter in self.voters for one in range(seed, seed + self.size)]

    @cached_property
    def _name(self) -> str:
        """Of which cells it averages and how, whatever their runs are. It seeds the draws of ties."""
        return digest([ENSEMBLE, self.options, [voter.cell.about.id for voter in self.voters]])

    @property
    def _identity(self) -> str:
        """A hash of the very runs that it averages, so that no two sets of runs share a cell."""
        runs = [run for seed in self.seeds for _, run in self._members(seed) if run]
        outcomes = [(run.seed, Forest.of(run.trees).packed(), run.lost_sentences) for run in runs]
        tie_rule = (
            ["mirrored"] if self.options["twins"] else []
        )  # earlier ones drew each direction's ties apart
        return digest([self._name, self.seeds, outcomes, self.doubts, *tie_rule])

    @property
    def _voters_f1(self) -> float | None:
        """Over the seeds that the ensemble did not lose."""
        teams = (self._members(seed) for seed in self.seeds)
        whole = (team for team in teams if all(run and run.status == "ok" for _, run in team))
        runs = (run for team in whole for voter, run in team if not voter.mirrored)
        scores = [run.f1.sentence for run in runs if run and run.f1]
        return fmean(scores) if scores else None

    @property
    def _averaged_from(self) -> Averaged:
        cells = [voter.cell for voter in self.voters if not voter.mirrored]
        plugins = [
            (cell.about.plugin, cell.about.engine, sorted(cell.about.plugin_places), cell.standing.superseded)
            for cell in cells
        ]
        asked = [(cell.about.epochs, cell.about.given_options) for cell in cells]
        return Averaged(
            plugins=digest(plugins),
            asked=digest([plugins, asked, self.size, self.options["twins"]]),
            doubts=list(self.doubts),
            mirrored=self.options["twins"],
            voters_f1=self._voters_f1,
        )

    @property
    def _naming(self) -> Naming:
        namings = {voter.cell.about.naming for voter in self.voters}
        if 0 < len(self._seeded) < len(self.voters):  # a fixed voter repeats its one accident in every run
            namings.add("fixed")
        return next(naming for naming in _NAMINGS if naming in namings)

    @cached_property
    def header(self) -> Header:
        cells = [voter.cell.about for voter in self.voters]
        first = cells[0]
        forward = (voter.cell.about for voter in self.voters if not voter.mirrored)
        reverses = (content for cell in forward for content in cell.reverses)
        facts = {
            "name": first.corpus_name,
            "repeats": list(self.voters[0].cell.repeats),
            "reverse_of": min(reverses, default=None),
        }
        code_versions = {digest([cell.results_version, cell.source_hash, cell.revision]) for cell in cells}
        return Header(
            cell=self._identity,
            plugin=ENSEMBLE,
            engine=EXTERNAL,
            corpus=first.corpus,
            options=self.options,
            changed_options=[
                key for key, value in self.options.items() if value is True or value not in (1, False)
            ],
            notes=[],
            epochs=0,
            corpus_facts=first.facts.model_copy(update=facts),
            provenance=Provenance(
                versions={name: versions()[name] for name in ("bbench", "numpy")},
                corpus_hash=first.corpus_hash,
                results_version=1,
                code_hash=digest(sorted({cell.parser for cell in cells})),
                source_hash=digest(sorted(code_versions)),
            ),
            naming=self._naming,
            warmup=0,
            deterministic=not self._seeded,
        )

    def plans(self) -> Iterator[Plan]:
        """One for each unbroken stretch of seeds."""
        cells = [voter.cell.about for voter in self.voters if not voter.mirrored]
        for _, stretch in groupby(enumerate(self.seeds), lambda pair: pair[1] - pair[0] * self.size):
            seeds = [seed for _, seed in stretch]
            yield Plan(
                seeds=(seeds[0], seeds[-1] + 1, self.size),
                sequential=any(cell.design.sequential for cell in self._seeded),
                header=self.header,
                gold=cells[0].gold or None,
                gold_labels=cells[0].gold_labels or None,
                kinds=cells[0].kinds,
                marks=cells[0].marks,
                voters=[it.cell.about.id for it in self.voters if not it.cell.standing.superseded],
                averaged=self._averaged_from,
                corpus_place=min(cells[0].corpus_places, default=None),
            )

    def _f1(self, trees: Forest) -> F1 | None:
        about = self.voters[0].cell.about
        tally = Tally(shortest_scored(bool(about.facts.gold and about.facts.gold.published)))
        if about.gold:
            tally.add_all(trees, about.gold, all_matches(trees, about.gold))
        return tally.f1()

    @property
    def _backward(self) -> bool:
        """Whether it is the second of two twin ensembles, whose trees mirror the first's."""
        return self.options["twins"] and not self.voters[0].cell.standing.leads

    @cached_property
    def _forward(self) -> "_Ensemble":
        """The one of the two that draws the ties for both."""
        if not self._backward:
            return self
        turned = [_Voter(voter.cell, not voter.mirrored) for voter in self.voters]
        return replace(self, voters=sorted(turned, key=lambda voter: voter.mirrored))

    def _elected(self, seed: int) -> tuple[list[Tree], list[int]]:
        """A sentence that a voter lost gets no vote from it, and is lost only if all lost it."""
        runs = [(voter, run) for voter, run in self._members(seed) if run]
        forests = [Forest.of(run.trees).trees() for _, run in runs]
        gaps = [(voter.mirrored, set(run.lost_sentences)) for voter, run in runs]
        rng, trees, lost = stream(seed, f"ties of {self._name}"), list[Tree](), []
        for at, found in enumerate(zip(*forests, strict=True)):
            votes = [
                tree.mirror() if mirrored else tree
                for tree, (mirrored, lacking) in zip(found, gaps, strict=True)
                if at not in lacking
            ]
            trees.append(elected(votes, rng) if votes else found[0])
            lost += [] if votes else [at]
        return trees, lost

    def _averaged(self, seed: int) -> dict[str, Any]:
        trees, lost = self._forward._elected(seed)
        forest = Forest.of(trees).mirror() if self._backward else Forest.of(trees)
        ties = sum(tree.ties or 0 for tree in trees)
        return {"status": "ok", "trees": forest, "f1": self._f1(forest), "ties": ties, "lost_sentences": lost}

    def records(self) -> Iterator[Record]:
        """A run with a failed member has failed, and one with a missing member is missing."""
        for seed in self.seeds:
            members = self._members(seed)
            runs = [(voter, run) for voter, run in members if run]
            if failed := [
                f"Seed {run.seed} of {it.cell.label} failed." for it, run in runs if run.status != "ok"
            ]:
                outcome: dict[str, Any] = {"error": failed[0]}
            elif len(runs) == len(members):
                outcome = self._averaged(seed)
            else:
                continue
            now = datetime.now(UTC).isoformat(timespec="microseconds")
            provenance = self.header.provenance.model_copy(update={"finished_at": now, "batch_seeds": 1})
            yield self.header.record(seed, provenance=provenance, **outcome)


def _teams(summary: Summary, labels: Sequence[str]) -> list[dict[ParserSummary, list[CellSummary]]]:
    """Each ensemble's parsers, with their cells. Unless named, ensembles and superseded cells do not vote."""
    if labels:
        named = {cell for label in labels for cell in summary.chosen(label)}
        voting = {cell for cell in named if not cell.standing.superseded or cell.label in labels}
    else:
        voting = {cell for cell in summary.cells if not (cell.standing.superseded or cell.about.ensemble)}
    team = {}
    for parser in summary.versions:
        if cells := [cell for cell in parser.cells if cell in voting and not cell.standing.flaw]:
            team[parser] = cells
    if not team:
        raise UsageError(
            "No run here can be averaged. Name a folder that `bbench run` or `verdict` wrote to."
        )
    return [team] if labels else [{parser: cells} for parser, cells in team.items()]


def _ensembles(
    team: list[list[CellSummary]], size: int | None, twins: bool, left_out: list[str]
) -> Iterator[_Ensemble]:
    names, alone = " + ".join(cells[0].labels.parser for cells in team), len(team) == 1 and not twins
    fixed = all(cell.fixed for cells in team for cell in cells)
    if fixed and alone:
        left_out.append(f"{names}: a fixed system has no seeds to average. Add --twins, or name two parsers.")
        return
    size = 1 if fixed else size or (USUAL_SIZE if alone else 1)
    options = {"of": names, "size": size, "twins": twins}
    by_corpus = [{cell.about.corpus_hash: cell for cell in cells} for cells in team]
    for content, first in {key: cell for cells in by_corpus for key, cell in cells.items()}.items():
        cells = [cells[content] for cells in by_corpus if content in cells]
        where = f"{names} on {first.labels.corpus}"
        twin_cells = [cell.twin_cell for cell in cells if cell.twin_cell and twins]
        found = _Ensemble(
            [*(_Voter(it, False) for it in cells), *(_Voter(it, True) for it in twin_cells)], options, size
        )
        if len(cells) < len(team):
            left_out.append(f"{where}: not all of them ran on it.")
        elif twins and len(twin_cells) < len(cells):
            left_out.append(
                f"{where}: there is no run on its reverse. Repeat the command that made it, with --twin."
            )
        elif not found.seeds:
            left_out.append(
                f"{where}: no group of {counted(size, 'seed')} is whole. Lower --size, or run more seeds."
            )
        else:
            if spare := len(found.planned) - size * len(found.seeds) if found.planned else 0:
                left_out.append(f"{where}: {counted(spare, 'seed')} outside a whole group of {size}.")
            yield found


def ensemble_runs(
    summary: Summary, parsers: Sequence[str], size: int | None, twins: bool, listener: Listener
) -> tuple[list[Record], list[Plan]]:
    if size is not None and (not isinstance(size, int) or size < 1):
        raise UsageError(f"The size is how many seeds each run averages, 1 or more, not {size!r}.")
    left_out: list[str] = []
    found: list[_Ensemble] = []
    for team in _teams(summary, parsers):
        ensembles = list(_ensembles(list(team.values()), size, twins, left_out))
        averaged = [voter.cell for ensemble in ensembles for voter in ensemble.voters]
        doubts = [doubt for parser in team for doubt in inherited_doubts(parser, averaged, summary.folder)]
        found += [replace(ensemble, doubts=doubts) for ensemble in ensembles]
    if not found:
        raise UsageError("\n  ".join(["Nothing can be averaged:", *left_out[:10]]))
    for reason in left_out:
        listener.warn(f"Left out of the ensemble of {reason}")
    return [run for it in found for run in it.records()], [plan for it in found for plan in it.plans()]
