"""A folder's cells, and one verdict for each parser."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from bbench.analysis.cells import CellSummary
from bbench.analysis.labels import labels
from bbench.analysis.standing import by_parser, latest, other_code, standings
from bbench.errors import unknown
from bbench.results.description import Description, gather
from bbench.results.records import FORMAT, Plan, Record
from bbench.statistics.structure import Measure, finds_structure, showing
from bbench.statistics.verdicts import FEWEST_SEEDS, fewest_seeds, leaning, overall, testable
from bbench.util.wording import counted


@dataclass(frozen=True, eq=False)
class ParserSummary:
    cells: list[CellSummary]

    @property
    def about(self) -> Description:
        """For what its cells share."""
        return self.cells[0].about

    @property
    def label(self) -> str:
        return self.cells[0].labels.parser

    @property
    def superseded(self) -> bool:
        return all(cell.standing.kind == "superseded" for cell in self.cells)

    @property
    def counted(self) -> list[CellSummary]:
        return [cell for cell in self.cells if cell.standing.kind == "counts"]

    @property
    def tested(self) -> list[CellSummary]:
        """Holm's family."""
        return [cell for cell in self.counted if testable(cell.decisive)]

    @cached_property
    def gaps(self) -> list[str]:
        """The corpora that would count, but have only runs that are superseded or unusable."""
        current = [cell.about for cell in self.cells if cell.standing.kind in ("counts", "reverse")]
        lapsed = (
            cell
            for cell in self.cells[0].siblings.values()
            if cell.standing.kind in ("superseded", "unusable") and cell.runs
            if cell.standing.leads or (cell.about.facts.symmetric and cell.about.naming != "fixed")
            if any(cell.about.asked_alike(mine.about) for mine in self.cells)
        )
        return sorted(
            {cell.labels.corpus for cell in lapsed if not any(map(cell.about.same_source, current))}
        )

    @cached_property
    def verdict(self) -> str:
        found = overall([cell.decisive for cell in self.counted])
        return "undecided" if found == "balanced" and self.gaps else found

    @property
    def read_forward(self) -> list[CellSummary]:
        """Its current cells, without the reverses of others."""
        return [cell for cell in self.cells if cell.standing.kind in ("counts", "data")]

    @property
    def measures(self) -> list[Measure]:
        return [measure for cell in self.read_forward for measure in cell.structure]

    @cached_property
    def finds_structure(self) -> bool | None:
        return finds_structure(self.measures)

    @property
    def only_consistent(self) -> bool:
        """Whether it finds structure, and no gold trees bear that out."""
        return bool(self.finds_structure) and not any(measure.gold for measure in showing(self.measures))

    @property
    def biased(self) -> bool:
        return self.verdict not in ("balanced", "undecided")

    @property
    def slight(self) -> bool:
        """Whether it leans, and yet lies inside the margin on every corpus."""
        return self.verdict in ("left", "right") and all(cell.decisive.within_margin for cell in self.counted)

    @property
    def counts(self) -> dict[str, int]:
        """Of the runs that its verdict rests on."""
        cells = [cell for cell in self.cells if cell.standing.kind in ("counts", "reverse")]
        return {
            "planned": sum(len(cell.planned) for cell in cells),
            "failed": sum(len(cell.errors) for cell in cells),
            "missing": sum(cell.missing for cell in cells),
        }

    def doubts(self) -> Iterator[str]:
        """Why its evidence is not whole and current, so that no gate passes on it."""
        if self.gaps:
            yield f"only its earlier version ran on {', '.join(self.gaps)}, or its runs there are not used"
        ours, folder = [cell.about for cell in self.cells], self.cells[0].siblings.values()
        others = by_parser([cell.about for cell in folder if cell.standing.kind != "superseded"])
        others.pop(self.about.parser, None)
        if any(other_code(ours, other) and latest(other) >= latest(ours) for other in others.values()):
            yield "its plugin has since run with other code, but not with these options"
        if any(it.standing.kind == "data" and it.about.corpus.startswith("grammar:") for it in self.cells):
            yield "its trees on grammar do not count without those on the reverse"
        if any(cell.about.unconfirmed for cell in self.read_forward):
            yield "it was resumed from runs that could not be repeated"

    def caveats(self) -> Iterator[str]:
        """A new one goes here alone. Every table, the report and the JSON then give it."""
        yield from self.doubts()
        tested, kinds = self.tested, Counter(cell.standing.kind for cell in self.cells)
        if fixed := [cell for cell in self.counted if cell.fixed]:
            yield "the verdict is about this one system, and is tested over the sentences"
            if lost := sum(cell.decisive.lost_sentences for cell in fixed):
                yield f"it has no tree for {counted(lost, 'sentence')}, in one direction or both"
        if few := len(self.counted) - len(tested):
            yield f"{few} with under {FEWEST_SEEDS} seeds left out"
        yield from (f"{kinds[kind]} {kind} left out" for kind in ("unusable", "superseded") if kinds[kind])
        if any(cell.decisive.shapeless for cell in self.counted):
            yield "flat trees have no direction, so they get no verdict"
        elif self.verdict == "balanced" and (alarms := [it for it in self.counted if it.decisive.biased]):
            where = ", ".join(cell.labels.corpus for cell in alarms)
            yield f"the alarm on {where} fails the correction, so it may be chance, and is inside the margin"
        elif self.verdict == "undecided":
            needed, evidence = fewest_seeds(len(tested)), [cell.decisive for cell in tested]
            if sides := [found.side for found in leaning(evidence)]:
                yield f"it leans {sides[0]} on {len(sides)}, but the lost runs could make that mixed"
            elif any(it.seeds + it.lost < needed and not it.design.deterministic for it in evidence):
                yield f"across {len(tested)} corpora a lean takes at least {needed} seeds on one"
        trained = [cell for cell in self.cells if cell.trained and cell.standing.kind != "superseded"]
        if still := sum(cell.unchanged for cell in trained):
            yield "training changed no tree" + (
                f" on {still} of {len(trained)}" if still < len(trained) else ""
            )
        if rising := sum(bool(cell.loss_rose) for cell in self.cells):
            yield "its loss rose in training" + (f" on {rising}" if len(self.cells) > 1 else "")

    def as_json(self) -> dict[str, Any]:
        corpora = {"tested_corpora": len(self.tested), "other_corpora": len(self.cells) - len(self.tested)}
        verdict: dict[str, Any] = {
            "verdict": self.verdict,
            "slight": self.slight,
            "caveats": list(self.caveats()),
        }
        verdict["finds_structure"] = self.finds_structure
        return self.about.parser_fields | {"label": self.label} | corpora | self.counts | verdict


@dataclass(frozen=True)
class Summary:
    cells: list[CellSummary]
    versions: list[ParserSummary]  # superseded ones too

    @property
    def parsers(self) -> list[ParserSummary]:
        """Those that have an overall verdict."""
        return [parser for parser in self.versions if not parser.superseded]

    def chosen(self, parser: str | None = None, corpus: str | None = None) -> list[CellSummary]:
        """The cells that a user names: by a label, or else by a plugin or a spec."""
        cells = self.cells
        for what, wanted, names in (
            ("parser", parser, lambda cell: (cell.label, cell.about.plugin)),
            ("corpus", corpus, lambda cell: (cell.labels.corpus, cell.about.corpus)),
        ):
            found = [[cell for cell in cells if names(cell)[at] == wanted] for at in (0, 1)]
            if wanted is not None and not (found[0] or found[1]):
                raise unknown(what, wanted, {names(cell)[0] for cell in cells})
            cells = found[0] or found[1] or cells
        return cells

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "cells": [cell.as_json() for cell in self.cells],
            "parsers": [parser.as_json() for parser in self.parsers],
        }


def display_order(cell: CellSummary) -> tuple[Any, ...]:
    """Among the cells of one corpus: what a reader takes for the baseline comes first."""
    about, current = cell.about, cell.standing.kind != "superseded"
    values = [
        (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))
        for _, value in sorted(about.options.items())
    ]
    engine = about.engine != "native", about.engine
    name = about.ensemble, about.plugin
    return name, engine, current, about.epochs, bool(about.changed_options), values, cell.label


def summarise(records: Iterable[Record], plans: Iterable[Plan] = (), beside: Iterable[Plan] = ()) -> Summary:
    """`beside` are the plans of the folder's other cells, from which the labels set these apart."""
    stored = gather(records := list(records), plans := list(plans))
    described = [cell.about for cell in stored]
    standing = standings(described)
    folder = [cell.about for cell in gather(records, plans + others)] if (others := list(beside)) else []
    names = labels(folder, standings(folder)) if folder else labels(described, standing)
    families = Counter(about.parser for about in described if standing[about.id].kind == "counts")
    cells: dict[str, CellSummary] = {}
    for cell, about in zip(stored, described, strict=True):
        place = standing[about.id], names[about.id], max(families[about.parser], 1)
        cells[about.id] = CellSummary(about, cell.records, cell.plans, *place, cells)
    parsers = [ParserSummary([cells[it.id] for it in group]) for group in by_parser(described).values()]
    parsers.sort(key=lambda it: (it.about.plugin, it.about.engine, it.about.epochs, it.about.parser))
    return Summary(list(cells.values()), parsers)
