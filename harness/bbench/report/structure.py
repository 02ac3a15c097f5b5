"""Figures of the trees themselves: span heat maps, and the most frequent trees."""

from collections import Counter
from textwrap import fill, shorten

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from bbench.report.outline import Point, Section
from bbench.report.style import Drawing, Palette
from bbench.trees.tree import Tree
from bbench.util.wording import counted, printable


def titled(point: Point) -> str:
    return point.cell.label + ("" if point.w is None else f", w={point.w:g}")


def span_shares(trees: list[Tree]) -> NDArray[np.float64]:
    """[first word, last word]: the share of the trees, all of one length, that have each span."""
    n = trees[0].length
    shares = np.where(np.triu(np.ones((n, n)), 1), 0.0, np.nan)
    for tree in trees:
        for start, end in tree.spans:
            shares[start, end - 1] += 1 / len(trees)
    shares[0, -1] = np.nan  # every tree has the whole sentence
    return shares


def mirrored(shares: NDArray[np.float64]) -> NDArray[np.float64]:
    return shares[::-1, ::-1].T


def _triangle(axes: Axes, values: NDArray[np.float64], colours: str, low: float, high: float) -> object:
    """Each span is a diamond above the middle of its words, as in a parse chart."""
    n = len(values)
    first, last = np.mgrid[: n + 1, : n + 1] - 0.5
    mesh = axes.pcolormesh(
        (first + last) / 2 + 1, (last - first) / 2, values, cmap=colours, vmin=low, vmax=high, rasterized=True
    )
    axes.axvline((n + 1) / 2, color="black", linewidth=0.5, linestyle=":")
    axes.set(yticks=[], xlim=(0.5, n + 0.5), ylim=(0, n / 2), xticks=[1, n])
    axes.spines["left"].set_visible(False)
    return mesh


def _trees_of_length(point: Point, length: int) -> list[Tree]:
    forests = (run.answered for run in point.cell.runs)
    return [forest.tree(int(at)) for forest in forests for at in np.flatnonzero(forest.lengths == length)]


def heat_maps(section: Section) -> Drawing:
    points = section.central
    figure = Figure(figsize=(7.5, 1.0 + 1.55 * len(points)))
    grid = figure.subplots(len(points), 3, squeeze=False)
    lengths = Counter(
        length for run in points[0].cell.runs for length in run.answered.lengths.tolist() if length > 2
    )
    n = max(lengths, key=lambda length: (lengths[length] * length, length))
    maps = [span_shares(_trees_of_length(point, n)) for point in points]
    top = max(float(np.nanmax(shares)) for shares in maps) or 1
    reach = max(float(np.nanmax(np.abs(shares - mirrored(shares)))) for shares in maps) or 1
    for panels, point, shares in zip(grid, points, maps, strict=True):
        _triangle(panels[0], shares, "YlGnBu", 0, top)
        plain = _triangle(panels[1], mirrored(shares), "YlGnBu", 0, top)
        # What the trees lack mirrors what they have to spare, so one sign shows it all, and prints in grey.
        surplus = _triangle(panels[2], np.maximum(shares - mirrored(shares), 0), "RdPu", 0, reach)
        panels[0].set_title(fill(titled(point), 38), loc="left")
        panels[1].set_title("mirror image", loc="left")
        panels[2].set_title("surplus over the mirror image", loc="left")
    bar = {"location": "bottom", "shrink": 0.6, "aspect": 30, "fraction": 0.1 / len(points)}
    figure.colorbar(plain, ax=grid[:, :2], label="share of trees with the span", **bar)  # type: ignore[arg-type]
    figure.colorbar(surplus, ax=grid[:, 2], label="difference in share", **bar | {"aspect": 15})  # type: ignore[arg-type]
    figure.suptitle(section.wrapped(), fontweight="bold")
    caption = (
        f"Where in a sentence of {n} words the spans lie. Each diamond is a span, above the middle of its "
        "words, and higher when wider. With no bias the first two panels are alike, up to chance."
    )
    return Drawing(f"{section.slug}-spans", caption, figure)


def _draw_tree(axes: Axes, tree: Tree, words: list[str], colour: str) -> None:
    tops = {at: (at + 1, float(at), 0) for at in range(tree.length)}  # start -> end, x, height
    for start, end in reversed(tree.spans):
        children, at = [], start
        while at < end:
            at, *place = tops[at]
            children.append(place)
        xs, heights = zip(*children, strict=True)
        height = int(max(heights)) + 1
        axes.vlines(xs, heights, height, color=colour, linewidth=1)
        axes.hlines(height, xs[0], xs[-1], color=colour, linewidth=1)
        tops[start] = (end, (xs[0] + xs[-1]) / 2, height)
    shown = [
        shorten(printable(word), 14, placeholder="…") if " " in word else printable(word)[:14]
        for word in words
    ]
    upright = len(words) * (max(map(len, shown)) + 1) <= 36
    axes.set_xticks(
        range(tree.length), shown, rotation=0 if upright else 90, fontsize=min(7, 140 / len(words))
    )
    axes.set(yticks=[], ylim=(0, tops[0][2] * 1.05))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def frequent_trees(section: Section, palette: Palette) -> Drawing:
    points = section.central
    figure = Figure(figsize=(7.5, 0.4 + 1.5 * len(points)))
    for panels, point in zip(figure.subplots(len(points), 3, squeeze=False), points, strict=True):
        facts = point.cell.about.facts
        ranked = point.cell.lean.commonest
        for rank, (axes, (tree, count)) in enumerate(zip(panels, ranked, strict=False)):
            _draw_tree(axes, tree, facts.example_words, palette.colour(point.series))
            name = "" if rank else fill(titled(point), 38)
            axes.set_title(f"{name}\n{count} of {counted(point.cell.seeds, 'seed')}", loc="left")
        for axes in panels[len(ranked) :]:
            axes.axis("off")
    figure.suptitle(section.wrapped(), fontweight="bold")
    caption = (
        "The three most frequent trees of one test sentence. Among equally frequent ones, the lowest seeds'."
    )
    return Drawing(f"{section.slug}-trees", caption, figure)
