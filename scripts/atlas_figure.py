"""The atlas's figure: each parser's lean on one axis, and the structure that it finds on the other."""

from collections.abc import Sequence
from itertools import product
from math import cos, radians, sin

from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.transforms import Bbox

from atlas_rows import Row
from bbench.report.style import COLOURS, GREY
from bbench.statistics.betting import MARGIN

Point = tuple[float, float]
#: Each reading's colour and marker. Any other is grey.
_STYLES = {
    "no lean": (COLOURS[4], "o"),
    "balanced": (COLOURS[4], "s"),
    "provisionally small": (COLOURS[5], "s"),
    "leans left": (COLOURS[1], "<"),
    "leans right": (COLOURS[6], ">"),
    "mixed": (COLOURS[2], "D"),
    "asymmetric": (COLOURS[3], "X"),
}
_LINEAR = 2 * MARGIN  # the lean's axis is compressed beyond this
_ANGLES = (0, 180, 25, 155, -25, -155, 50, 130, -50, -130, 75, 105, -75, -105)


def points(row: Row) -> list[Point]:
    leans = [0.0] if row.fair else [lean.size.mean for lean in row.leans]
    return [(lean, row.excess.mean) for lean in leans if row.excess]


def _style(reading: str) -> tuple[str, str]:
    return _STYLES.get(reading, (GREY, "P"))


def _label(axes: Axes, text: str, at: Point, colour: str, taken: list[Bbox]) -> None:
    """In the nearest free place, with a line to its point if that is far."""
    label = axes.annotate(text, at, (0, 0), textcoords="offset points", va="center", color=colour, fontsize=8)
    for distance, angle in product(range(7, 140, 7), map(radians, _ANGLES)):
        label.set(position=(distance * cos(angle), distance * sin(angle)))
        label.set(horizontalalignment="left" if cos(angle) > 0 else "right")
        box = label.get_window_extent().padded(1)
        if not box.count_overlaps(taken) and all(axes.bbox.contains(*it) for it in box.corners()):
            break
    taken.append(box)
    if distance > 7:
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.4, "shrinkA": 1, "shrinkB": 4}
        axes.annotate("", at, label.get_position(), textcoords="offset points", arrowprops=line)


def figure(rows: Sequence[Row]) -> Figure:
    drawn = Figure(figsize=(9, 6))
    FigureCanvasAgg(drawn)
    axes, rows = drawn.subplots(), [row for row in rows if points(row)]
    axes.axvspan(-MARGIN, MARGIN, color=GREY, alpha=0.1, linewidth=0)
    axes.axhline(0, color=GREY, linewidth=0.6)
    for row in rows:
        colour, marker = _style(row.reading)
        fill = colour if row.parser.finds_structure else "white"
        axes.plot(*zip(*points(row), strict=True), color=colour, marker=marker, mfc=fill, ls="")
    axes.set_xscale("symlog", linthresh=_LINEAR, linscale=1)
    ticks = [-1, -0.5, -0.2, -0.1, 0, 0.1, 0.2, 0.5, 1]
    axes.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
    axes.set(xlim=(-1.15, 1.15), xlabel="left  ←  lean  →  right (compressed beyond ±0.2)")
    axes.set(ylabel="excess over the gold trees of grammar")
    axes.margins(y=0.12)
    axes.set_ylim(bottom=-0.06)  # room for the labels of all that find nothing
    shown = {row.reading: _style(row.reading) for row in rows}
    keys = [
        Line2D([], [], color=colour, marker=marker, ls="", label=it) for it, (colour, marker) in shown.items()
    ]
    keys.append(
        Line2D([], [], color=GREY, marker="o", mfc="white", ls="", label="hollow: no structure shown")
    )
    drawn.legend(handles=keys, loc="outside upper center", ncols=len(keys), handletextpad=0.1)
    drawn.draw_without_rendering()
    drawn.set_layout_engine("none")  # the labels are placed for this layout
    spots = axes.transData.transform([at for row in rows for at in points(row)])
    taken = [Bbox([spot, spot]).padded(4) for spot in spots]
    taken.append(Bbox(axes.transData.transform([(-1, 0), (1, 0)])))  # the line
    for row in rows:
        for at in points(row):
            _label(axes, row.title, at, _style(row.reading)[0], taken)
    return drawn
