"""Figures of the metrics: the overview, the paper's means against w, and every seed's value."""

from collections import Counter
from collections.abc import Sequence
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bbench.report.outline import Point, Section
from bbench.report.style import GREY, Drawing, Palette
from bbench.tables.phrases import INDEX_NAMES, provisional_words, verdict_words

# Each metric's title, its range, and its value under no bias.
AXES = {
    "llp": ("Left leaf proportion", (0, 1), 0.5),
    "signed_colless": ("Signed Colless", (-1, 1), 0),
    "colless": ("Colless", (0, 1), None),
}
NO_BIAS = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 0}


def direction_metric(points: Sequence[Point]) -> str:
    """LLP, unless some of the trees are not binary."""
    return "llp" if all(point.cell.lean.shown == "llp" for point in points) else "signed_colless"


def metric_axis(axes: Axes, metric: str) -> None:
    title, (low, high), neutral = AXES[metric]
    axes.set(ylabel=title, ylim=(low - 0.04 * (high - low), high + 0.04 * (high - low)))
    if neutral is not None:
        axes.axhline(neutral, **NO_BIAS)  # type: ignore[arg-type]


def _seeds(points: Sequence[Point]) -> str:
    counts = [
        f"{cell.seeds} of {len(cell.planned)}" if cell.seeds < len(cell.planned) else str(cell.seeds)
        for cell in (point.cell for point in points)
    ]
    return f"{', '.join(counts) if len(set(counts)) > 1 else counts[0]} seed{'s' * (set(counts) != {'1'})}"


def _overview_legend(figure: Figure, trained: bool) -> None:
    mean = Line2D([], [], color="black", marker="o", markersize=5, label="mean ± one standard error")
    before = Line2D([], [], color=GREY, marker="x", markersize=5, linestyle="none", label="before training")
    no_bias = Line2D([], [], label="no bias", **NO_BIAS)  # type: ignore[arg-type]
    handles = [mean, before, no_bias] if trained else [mean, no_bias]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))


def overview(sections: Sequence[Section], palette: Palette) -> Drawing | None:
    groups = [(own, [point for point in own.central if point.cell.about.fair]) for own in sections]
    groups = [(own, points) for own, points in groups if points]
    if not groups:
        return None
    metric = direction_metric([point for _, points in groups for point in points])
    title, limits, neutral = AXES[metric]
    heights = [len(points) + 0.4 for _, points in groups]
    figure = Figure(figsize=(7.5, 1.15 + 0.22 * sum(heights) + 0.3 * len(groups)))
    panels = figure.subplots(len(groups), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (section, points) in zip(panels, groups, strict=True):
        for row, point in enumerate(points):
            cell, style = point.cell, palette.line(point.series) | {"linestyle": "none"}
            trained, before = cell.lean.metrics[metric], cell.lean.origins.untrained[metric].mean
            if before is not None and cell.learned:
                axes.plot([before, trained.mean], [row, row], ":", color=GREY, linewidth=0.8, zorder=1)
                axes.plot(before, row, marker="x", markersize=5, color=GREY, zorder=1)
            axes.errorbar(trained.mean, row, xerr=trained.se, capsize=2, clip_on=False, **style)
            other = cell.lean.evidence.leaning and cell.lean.evidence.metric != metric
            by = f" by {INDEX_NAMES[cell.lean.evidence.metric]}" if other else ""
            words = provisional_words(cell) or verdict_words(cell.lean.evidence)
            note = f"{words}{by}, {_seeds([point])}" + ", untrained" * cell.idle
            axes.text(1.03, row, note, va="center", transform=axes.get_yaxis_transform())
        axes.axvline(neutral, **NO_BIAS)
        labels = [
            fill(
                point.cell.label + f" at w={point.w:g}" if point.w not in (None, 1) else point.cell.label,
                48,
            )
            for point in points
        ]
        axes.set_yticks(range(len(points)), labels)
        axes.set(xlim=limits, ylim=(len(points) - 0.3, -0.7))
        axes.set_title(section.wrapped(60), loc="left", fontweight="bold")
        axes.tick_params(axis="y", length=0, pad=6)
    panels[-1].set_xlabel(f"left  ←  {title}  →  right")
    _overview_legend(figure, any(point.cell.learned for _, points in groups for point in points))
    caption = (
        "Each parser on each symmetric corpus, nearest w = 1: the mean over seeds and one standard error."
    )
    return Drawing("overview", caption, figure)


def against_w(section: Section, palette: Palette) -> Drawing | None:
    weights = sorted({point.w for point in section.measured if point.w is not None})
    if not weights:
        return None
    lines = section.lines
    figure = Figure(figsize=(7.5, 2.9 + 0.2 * -(-len(lines) // 2)))
    panels = figure.subplots(1, 2)
    for axes, metric in zip(panels, (direction_metric(section.measured), "colless"), strict=True):
        metric_axis(axes, metric)
        for at, line in enumerate(lines):
            means = [point.cell.lean.metrics[metric] for point in line]
            aside = 0.02 * (at - (len(lines) - 1) / 2)  # so that error bars do not hide each other
            axes.errorbar(
                [(point.w or 0) + aside for point in line],
                [value.mean for value in means],
                [np.nan if value.se is None else value.se for value in means],
                capsize=2,
                label=fill(f"{line[0].cell.label}: {_seeds(line)}", 56),
                **palette.line(line[0].series),
            )
        axes.set(
            xlabel="w, the weight of the rightmost window",
            xlim=(0, 2),
            xticks=weights[:: 1 + len(weights) // 8],
        )
    figure.suptitle(section.wrapped(), fontweight="bold")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2)
    caption = "Means over seeds, with one standard error. The dashed line is no bias."
    if not all(point.cell.about.facts.symmetric for point in section.measured):
        caption += " Where the corpus is not symmetric, a lean may come from the data."
    return Drawing(f"{section.slug}-means", caption, figure)


def _swarm(axes: Axes, at: float, values: Sequence[float], **style: object) -> None:
    """Equal values stand side by side, so that every seed shows."""
    levels = [round(value * 40) for value in values]
    sizes, seen = Counter(levels), Counter[int]()
    gap = min(0.09, 0.8 / max(sizes.values()))
    places = []
    for level in levels:
        places.append(at + gap * (seen[level] - (sizes[level] - 1) / 2))
        seen[level] += 1
    axes.plot(places, values, **{"linestyle": "none", "markersize": 3, "markeredgewidth": 0.5, **style})  # type: ignore[arg-type]
    axes.hlines(float(np.mean(values)), at - 0.42, at + 0.42, color="black", linewidth=0.8)


def every_seed(section: Section, palette: Palette) -> Drawing:
    lines = section.lines
    figure = Figure(figsize=(7.5, 0.4 + 1.75 * len(lines)))
    metrics = (direction_metric(section.measured), "colless")
    columns = max(map(len, lines)) + 1
    for panels, line, central in zip(
        figure.subplots(len(lines), 2, squeeze=False), lines, section.central, strict=True
    ):
        look = {
            key: value for key, value in palette.line(central.series).items() if key in ("color", "marker")
        }
        for axes, metric in zip(panels, metrics, strict=True):
            metric_axis(axes, metric)
            before = [getattr(shape, metric) for shape in central.cell.lean.untrained_shapes]
            if before and None not in before:
                _swarm(axes, 0, list(map(float, before)), **look | {"color": GREY, "markerfacecolor": "none"})
            for at, point in enumerate(line, 1):
                _swarm(axes, at, [float(getattr(shape, metric)) for shape in point.cell.lean.shapes], **look)
            names = ["result" if point.w is None else f"w={point.w:g}" for point in line]
            axes.set_xticks(range(len(line) + 1), ["untrained", *names], fontsize=7.5)
            axes.set_xlim(-0.5, columns - 0.5)
        panels[0].set_title(fill(f"{central.cell.label}: {_seeds(line)}", 56), loc="left")
    figure.suptitle(section.wrapped(), fontweight="bold")
    caption = (
        "One mark for each seed, and a bar at their mean. The untrained marks are the seeds nearest w = 1."
    )
    return Drawing(f"{section.slug}-seeds", caption, figure)
