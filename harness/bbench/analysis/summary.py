"""A folder's cells, and one verdict for each parser."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

from bbench.analysis.cells import CellSummary
from bbench.analysis.labels import CellLabels, labels
from bbench.analysis.standing import Standing, lapsed_corpora, lapsed_options, standings
from bbench.analysis.versions import by_parser
from bbench.errors import unknown
from bbench.results.description import Description
from bbench.results.folder import Folder
from bbench.statistics.significance import holm
from bbench.statistics.sizes import Provisional, overall_provisional
from bbench.statistics.structure import Excess, finds_structure
from bbench.statistics.verdicts import leaning, overall, testable


@dataclass(frozen=True, eq=False)
class ParserSummary:
    cells: list[CellSummary]
    lapsed_corpora: list[str]  # those that would count, but have no current run
    lapsed_options: list[str]  # the labels of its plugin's earlier code, with options that have not run since
    disputed: bool  # whether two copies of one of its runs differ

    @property
    def about(self) -> Description:
        """For what its cells share."""
        return self.cells[0].about

    @property
    def label(self) -> str:
        return self.cells[0].labels.parser

    @property
    def superseded(self) -> bool:
        return all(cell.standing.superseded for cell in self.cells)

    @property
    def counted(self) -> list[CellSummary]:
        return [cell for cell in self.cells if cell.standing.counts]

    @property
    def tested(self) -> list[CellSummary]:
        """Holm's family."""
        return [cell for cell in self.counted if testable(cell.decisive)]

    @cached_property
    def verdict(self) -> str:
        found = overall([cell.decisive for cell in self.counted])
        return "undecided" if found == "balanced" and self.lapsed_corpora else found

    @cached_property
    def provisional(self) -> Provisional | None:
        """What Student's t supports beside an undecided verdict."""
        if self.verdict != "undecided":
            return None
        readings: list[Provisional | None] = [
            "small" if cell.decisive.verdict == "balanced" else cell.sizes.provisional
            for cell in self.counted
        ]
        found = overall_provisional(readings)
        if found == "small":
            return None if self.lapsed_corpora else found
        other_side = "left" if found == "right" else "right"
        could_be_mixed = any(cell.sizes.may_lean(other_side) for cell in self.counted)
        return None if could_be_mixed else found

    @property
    def by_construction(self) -> bool:
        return self.verdict == "balanced" and all(cell.decisive.by_construction for cell in self.counted)

    @property
    def behind(self) -> list[CellSummary]:
        """The cells that made its verdict what it is. All of them make it `balanced`."""
        cells = [cell for cell in self.counted if cell.decisive.leans]
        if not self.biased:
            return [
                cell for cell in cells if "balanced" not in (cell.decisive.verdict, self.verdict)
            ] or cells
        rejected = leaning([cell.decisive for cell in cells])
        alike = [cell for cell in cells if any(cell.decisive is evidence for evidence in rejected)]
        sided = [cell for cell in alike if cell.decisive.leaning]
        mirrored = compress(self.tested, holm([cell.decisive.mirror_p for cell in self.tested]))
        return sided or alike or list(mirrored)

    @property
    def read_forward(self) -> list[CellSummary]:
        """Its current cells, without the reverses of others."""
        return [cell for cell in self.cells if cell.standing.read_forward]

    @property
    def excesses(self) -> list[Excess]:
        return [cell.structure.excess for cell in self.read_forward if cell.structure.excess]

    @cached_property
    def finds_structure(self) -> bool | None:
        return finds_structure(self.excesses)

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
        cells = [cell for cell in self.cells if cell.standing.in_the_verdict]
        return {
            "planned": sum(len(cell.planned) for cell in cells),
            "failed": sum(len(cell.errors) for cell in cells),
            "missing": sum(cell.missing for cell in cells),
        }


@dataclass(frozen=True)
class Summary:
    folder: Folder
    cells: list[CellSummary]
    versions: list[ParserSummary]  # superseded ones too

    @property
    def parsers(self) -> list[ParserSummary]:
        """Those that have an overall verdict."""
        return [parser for parser in self.versions if not parser.superseded]

    @property
    def in_display_order(self) -> list[ParserSummary]:
        return sorted(self.parsers, key=lambda parser: display_order(parser.cells[-1]))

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


def display_order(cell: CellSummary) -> tuple[Any, ...]:
    """Among the cells of one corpus: what a reader takes for the baseline comes first."""
    about, current = cell.about, not cell.standing.superseded
    values = [
        (0, value, "") if isinstance(value, int | float) else (1, 0, str(value))
        for _, value in sorted(about.options.items())
    ]
    engine = about.engine != "native", about.engine
    name = about.ensemble, about.plugin
    return name, engine, current, about.epochs, bool(about.changed_options), values, cell.label


def _labels(folder: Folder, standing: dict[str, Standing]) -> dict[str, CellLabels]:
    """A part's cells are labelled as in the whole folder, which sets them apart from its other cells."""
    if folder.whole is None:
        return labels(folder.descriptions, standing)
    cells = list({cell.id: cell for cell in (*folder.descriptions, *folder.whole.descriptions)}.values())
    return labels(cells, standings(cells))


def summarise(folder: Folder) -> Summary:
    described = folder.descriptions
    standing = standings(described)
    names = _labels(folder, standing)
    families = Counter(about.parser for about in described if standing[about.id].counts)
    stored = {cell.about.id: cell for cell in folder.cells}
    cells = {
        identity: CellSummary(
            about=cell.about,
            records=cell.records,
            plans=cell.plans,
            standing=standing[identity],
            family=max(families[cell.about.parser], 1),
            reverse=stored.get(standing[identity].twin_id or ""),
            labels=names[identity],
        )
        for identity, cell in stored.items()
    }
    for cell in cells.values():
        cell.twin_cell = cells.get(cell.standing.twin_id or "")

    with_runs = [cell.about for cell in folder.cells if cell.runs or standing[cell.about.id].current]
    parsers = []
    for parser in by_parser(described).values():
        corpora = {names[old.id].corpus for old in lapsed_corpora(parser, with_runs, standing)}
        options = {names[old.id].parser for old in lapsed_options(parser, with_runs, standing)}
        disputed = any(about.id in folder.disputed and standing[about.id].current for about in parser)
        its_cells = [cells[about.id] for about in parser]
        parsers.append(ParserSummary(its_cells, sorted(corpora), sorted(options), disputed))
    parsers.sort(
        key=lambda each: (each.about.plugin, each.about.engine, each.about.epochs, each.about.parser)
    )
    return Summary(folder, list(cells.values()), parsers)
