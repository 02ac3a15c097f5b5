"""What the figures of probes and bottlenecks share: which cells make a line, and how it is drawn."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import nan
from typing import Any, NamedTuple

from matplotlib.axes import Axes

from bbench.probing.summary import Group, TrialSummary, grouped
from bbench.probing.tables import distinguishing, heading, spelled
from bbench.report.style import COLOURS, DASHES, MARKERS

_LOOKS = {"linear": 0, "bilinear": 0, "mlp1": 1, "mlp2": 2}
_LOOKS |= {"continuous": 1, "discrete": 0, "mlp": 2, "pca": 3, "raw": 4, "gold": 6}


class Line(NamedTuple):
    cells: Group
    label: str
    style: dict[str, Any]


def along(group: Group, axis: str) -> list[Group]:
    """The cells that differ in that setting alone. Along β, either γ stays or it equals β."""

    def others(cell: TrialSummary) -> tuple[Any, ...]:
        return tuple(value for key, value in cell.settings.items() if key != axis)

    def following(cell: TrialSummary) -> bool:
        return axis == "beta" and cell.settings["gamma"] == cell.settings["beta"]

    fixed = [cells for cells in grouped(group, others) if not all(map(following, cells))]
    moving = grouped(
        filter(following, group), lambda cell: tuple((cell.settings | {"beta": 0, "gamma": 0}).values())
    )
    return [
        *(cells for cells in moving if len(cells) > 1 or not any(cells[0] in own for own in fixed)),
        *fixed,
    ]


def styled(lines: Sequence[Group], axis: str) -> Iterator[Line]:
    """A probe or a method keeps its colour. Further lines of it differ in dashes and markers."""
    drawn: Counter[str] = Counter()
    for cells in lines:
        own = cells[0].settings
        name_key = next(iter(own))
        name = own[name_key]
        alike = [other[0] for other in lines if other[0].settings[name_key] == name]
        keys = [key for key in distinguishing(alike) if key != axis]
        details = [f"{heading(key).lower()} {spelled(key, own[key])}" for key in keys if key != "gamma"]
        if any(cell.settings.get("gamma") != cell.settings.get("beta") for cell in cells):
            details.append(f"γ {own['gamma']:g}")
        look, variant = _LOOKS[name], drawn[name]
        drawn[name] += 1
        style = {
            "color": COLOURS[look],
            "marker": MARKERS[(look + 3 * variant + variant // 3) % len(MARKERS)],
            "linestyle": DASHES[variant % len(DASHES)],
            "markersize": 4,
            "linewidth": 1.2,
        }
        yield Line(cells, ", ".join([name, *details]), style)


def plot_score(axes: Axes, xs: Sequence[float], line: Line, name: str, **changes: Any) -> None:
    """In percent, with standard-error bars."""
    scores = [cell.score(name) for cell in line.cells]
    means = [nan if score.mean is None else 100 * score.mean for score in scores]
    errors = [100 * (score.se or 0) for score in scores]
    axes.errorbar(xs, means, errors, **{"label": line.label, **line.style, **changes})


def seed_count(group: Group) -> str:
    fewest, most = (pick(len(cell.trials) for cell in group) for pick in (min, max))
    if most == 1:
        return "One seed."
    return f"Bars are one standard error over {fewest}{f' to {most}' * (most > fewest)} seeds."
