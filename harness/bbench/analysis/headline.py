"""The figure that a parser's answer leads with: its lean on one corpus, by one metric."""

from collections.abc import Sequence
from typing import NamedTuple

from bbench.analysis.cells import CellSummary
from bbench.analysis.summary import ParserSummary
from bbench.statistics.sizes import clearance, reach
from bbench.statistics.verdicts import fewest_seeds
from bbench.util.estimates import Difference

_SIDES = ("left", "right")


class Figure(NamedTuple):
    cell: CellSummary
    metric: str
    size: Difference


def _figure(cell: CellSummary, reading: str) -> Figure | None:
    """For a lean, by the metric that shows more of it. Otherwise by the one that leaves more room for one."""

    def weight(figure: Figure) -> float:
        return round(clearance(figure.size, reading) if reading in _SIDES else reach(figure.size), 9)

    figures = [Figure(cell, metric, size) for metric, size in cell.sizes.estimates.items()]
    return max(reversed(figures), key=weight, default=None)  # signed Colless wins a tie


def figure_of(cell: CellSummary) -> Figure | None:
    """The one in the cell's row."""
    return _figure(cell, cell.provisional or cell.decisive.verdict)


def _largest(cells: Sequence[CellSummary], side: str) -> list[Figure]:
    figures = filter(None, (_figure(cell, side) for cell in cells))
    return sorted(figures, key=lambda figure: -abs(figure.size.mean))[:1]


def headline_figures(parser: ParserSummary) -> list[Figure]:
    """The largest lean that is shown, or else the largest that is not ruled out.

    There is none without a usable run. A `mixed` verdict has one for each side, the larger first.
    """
    if parser.provisional in _SIDES:
        alike = [cell for cell in parser.counted if cell.sizes.provisional == parser.provisional]
        return _largest(alike, parser.provisional)
    if parser.verdict in (*_SIDES, "mixed"):
        by_side = {side: [cell for cell in parser.behind if cell.decisive.side == side] for side in _SIDES}
        figures = [figure for side, cells in by_side.items() for figure in _largest(cells, side)]
        return sorted(figures, key=lambda figure: -abs(figure.size.mean))
    rows = filter(None, map(figure_of, parser.behind if parser.biased else parser.counted))
    return sorted(rows, key=lambda figure: -reach(figure.size))[:1]


def outlook(parser: ParserSummary) -> str:
    """What `seeds_needed` would do. It goes by the seeds alone, but a sample of sentences must decide too."""
    if not parser.provisional:
        return "may settle it"
    sampled = any(cell.decisive.design.sampled for cell in parser.counted)
    return "would settle it if the test sentences are enough" if sampled else "would settle it"


def seeds_needed(parser: ParserSummary) -> int | None:
    """Roughly how many seeds would settle an undecided verdict, if seeds are what it lacks."""
    open_cells = [cell for cell in parser.counted if cell.decisive.verdict != "balanced"]
    evidence = [cell.decisive for cell in open_cells]
    hindered = any(each.too_few_sentences or each.shapeless or each.out_of_reach for each in evidence)
    if parser.verdict != "undecided" or hindered or not all(each.seeds for each in evidence):
        return None
    if parser.provisional == "small":
        return max((each.seeds_for_balance for each in evidence), default=None)
    if parser.provisional:  # a lean on one corpus is enough
        evidence = [cell.decisive for cell in open_cells if cell.sizes.provisional == parser.provisional]
        needed = min((each.seeds_needed or each.seeds + 1 for each in evidence), default=None)
    elif any(each.lost_too_much for each in evidence):
        return None
    else:
        needed = max(filter(None, (each.seeds_needed for each in evidence)), default=None)
    return needed and max(needed, fewest_seeds(len(parser.counted)))
