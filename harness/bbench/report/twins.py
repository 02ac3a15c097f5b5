"""Figures for real text: a lean split in two by the twin test, and F1 beside its baselines."""

from collections.abc import Sequence
from itertools import zip_longest
from textwrap import fill
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bbench.report.means import NO_BIAS
from bbench.report.outline import Point, Section
from bbench.report.style import GREY, Drawing, Palette
from bbench.statistics.betting import MARGIN
from bbench.tables.phrases import provisional_words, verdict_words
from bbench.tables.runs import TWIN
from bbench.tables.scores import SAME_SHAPE, SEEDS_ONLY
from bbench.util.estimates import Difference


def _bar(value: Difference) -> list[list[float]] | None:
    return value.interval and [[value.mean - value.interval[0]], [value.interval[1] - value.mean]]


def _mark(axes: Axes, row: int, value: Difference | None, style: dict[str, Any]) -> None:
    style = style | {"linestyle": "none"}
    if value:
        axes.errorbar(value.mean, row, xerr=_bar(value), capsize=2, clip_on=False, **style)


def _rows(axes: Axes, points: Sequence[Point], endings: Sequence[str] = ()) -> None:
    labels = [point.cell.label + ("" if point.w is None else f" at w={point.w:g}") for point in points]
    axes.set_yticks(
        range(len(points)), [fill("".join(own), 44) for own in zip_longest(labels, endings, fillvalue="")]
    )
    axes.set(ylim=(len(points) - 0.3, -0.7))
    axes.tick_params(axis="y", length=0, pad=6)


def parts(sections: Sequence[Section], palette: Palette) -> Drawing | None:
    groups = [(own, [point for point in own.measured if point.cell.standing.leads]) for own in sections]
    if not (groups := [(own, points) for own, points in groups if points]):
        return None
    lines = max(1 + (len(point.cell.label) + 20) // 44 for _, points in groups for point in points)
    heights = [len(points) * (0.4 + 0.6 * lines) + 0.4 for _, points in groups]
    figure = Figure(figsize=(7.5, 0.7 + 0.24 * sum(heights) + 0.45 * len(groups)))
    grid = figure.subplots(len(groups), 2, squeeze=False, sharex=True, sharey="row", height_ratios=heights)
    for (own, theirs), (section, points) in zip(grid, groups, strict=True):
        verdicts = []
        for row, point in enumerate(points):
            twin = point.cell.twin
            assert twin
            _mark(own, row, twin.parser, palette.line(point.series))
            _mark(theirs, row, twin.corpus, palette.line(point.series))
            by = " by LLP" if twin.evidence.leaning and twin.evidence.metric == "llp" else ""
            lost = f", {twin.evidence.lost} lost" if twin.evidence.lost else ""
            verdicts.append(f": {provisional_words(point.cell) or verdict_words(twin.evidence)}{by}{lost}")
        _rows(own, points, verdicts)
        own.set_title(section.wrapped(60), loc="left", fontweight="bold")
        for axes in (own, theirs):
            axes.axvline(0, **NO_BIAS)
            axes.tick_params(axis="y", length=0)
    reach = max(*map(abs, grid[0, 0].get_xlim()), 2 * MARGIN)
    grid[0, 0].set(xlim=(-reach, reach))
    grid[-1, 0].set_xlabel("left  ←  own part  →  right")
    grid[-1, 1].set_xlabel("left  ←  the corpus's part  →  right")
    return Drawing("twins", f"{TWIN} Bars are 95% intervals. Both parts are on one scale.", figure)


def corpus_part_against_w(section: Section, palette: Palette) -> Drawing | None:
    lines = [
        [(point, twin.corpus) for point in line if point.w and (twin := point.cell.twin) and twin.corpus]
        for line in section.lines
    ]
    if not any(len(line) > 1 for line in lines):
        return None
    figure = Figure(figsize=(7.5, 3))
    axes, lines = figure.subplots(), list(filter(None, lines))
    for at, line in enumerate(lines):
        series, aside = line[0][0].series, 0.02 * (at - (len(lines) - 1) / 2)
        bars = [_bar(value) or [[0.0], [0.0]] for _, value in line]
        axes.errorbar(
            [(point.w or 0) + aside for point, _ in line],
            [value.mean for _, value in line],
            [[bar[side][0] for bar in bars] for side in (0, 1)],
            capsize=2,
            label=fill(series.label, 36),
            **palette.line(series),
        )
    axes.axhline(0, **NO_BIAS)  # type: ignore[arg-type]
    axes.set(xlabel="w, the weight of the rightmost window", ylabel="The corpus's part", xlim=(0, 2))
    figure.suptitle(section.wrapped(), fontweight="bold")
    figure.legend(loc="outside right center")
    caption = (
        "How much direction the frequency weights add, as each parser finds it: half of signed Colless at w "
        "minus at 2 − w, with its 95% interval. The points at w and at 2 − w come from the same runs."
    )
    return Drawing(f"{section.slug}-corpus-part", caption, figure)


def f1_and_baselines(section: Section, palette: Palette) -> Drawing | None:
    scored = [(point, point.cell.scores) for point in section.measured if point.cell.scores]
    if not scored or not (gold := scored[0][0].cell.about.facts.gold):
        return None
    figure = Figure(figsize=(7.5, 2 + 0.34 * len(scored)))
    own, excess = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    for row, (point, scores) in enumerate(scored):
        _mark(own, row, scores.f1["sentence"], palette.line(point.series))
        if scores.same_shape and scores.excess:
            style = {"marker": "x", "linestyle": "none", "color": "#B00020", "zorder": 3}
            own.plot(scores.same_shape.sentence, row, label="same shape" * (row == 0), **style)
            _mark(excess, row, scores.excess["sentence"], palette.line(point.series))
    dashes = {"left-branching": "--", "right-branching": "-.", "random-split": ":", "best-binary": "-"}
    for name, f1 in sorted(gold.baselines.items()):
        own.axvline(
            f1.sentence, color=GREY, linewidth=0.8, linestyle=dashes.get(name, "-"), label=name, zorder=0
        )
    _rows(own, [point for point, _ in scored])
    own.set(xlabel="F1 by sentence", xlim=(0, 1))
    excess.xaxis.set_major_locator(MaxNLocator(3))
    excess.axvline(0, **NO_BIAS)
    excess.set(xlabel="excess over same shape")
    excess.tick_params(axis="y", length=0)
    figure.suptitle(section.wrapped(), fontweight="bold")
    figure.legend(loc="outside lower center", ncols=5)
    covered = all(scores.golds for _, scores in scored)
    scope = (
        f"over seeds and sentences. {SAME_SHAPE}" if covered else f"as far as they are known. {SEEDS_ONLY}"
    )
    return Drawing(f"{section.slug}-f1", f"F1 beside its baselines, with 95% intervals {scope}", figure)
