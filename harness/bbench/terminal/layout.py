"""What the tables of runs, scores and measurements share."""

from rich import box
from rich.console import JustifyMethod
from rich.segment import Segment, Segments
from rich.table import Column, Table

from bbench.origins import Ties
from bbench.terminal.console import out
from bbench.verdicts import Difference, Estimate


def mean_and_error(value: Estimate) -> str:
    if value.mean is None:
        return "n/a"
    return f"{value.mean:z.3f}" + ("" if value.se is None else f" ± {value.se:.3f}")


def with_interval(value: Difference | None) -> str:
    if value is None:
        return "n/a"
    return f"{value.mean:+z.3f}" + (" [{:+z.3f}, {:+z.3f}]".format(*value.interval) if value.interval else "")


def tie_count(ties: Ties | None) -> str:
    return "n/a" if ties is None else f"{ties.tied:,} of {ties.decisions:,}"


def verdict_words(verdict: str) -> str:
    return f"leans {verdict}" if verdict in ("left", "right") else verdict


def ruled(name: str, *headings: str, justify: JustifyMethod = "left") -> Table:
    """A table whose first column gives way when the terminal is narrow."""
    columns = [Column(heading, no_wrap=True, justify=justify) for heading in headings]
    return Table(
        Column(name, overflow="fold"),
        *columns,
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )


def print_trimmed(table: Table, width: int | None = None) -> None:
    """Print a table with no padding at the ends of its lines. A `width` may pass the terminal's."""
    shown: list[Segment] = []
    for line in out.render_lines(table, out.options.update_width(width or out.width), pad=False):
        while line and not line[-1].text.strip():
            line.pop()
        shown += [
            *line[:-1],
            *(Segment(last.text.rstrip(), last.style) for last in line[-1:]),
            Segment.line(),
        ]
    out.print(Segments(shown), end="", crop=False)
