"""The trade-off curve, what the tags kept along it, and the tags in a plane."""

from collections import Counter
from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bbench.probing.figures.lines import along, plot_score, seed_count, styled
from bbench.probing.summary import Group
from bbench.probing.tables import distinguishing, heading, spelled
from bbench.report.style import COLOURS, GREY, MARKERS, Drawing
from bbench.util.wording import printable

_BOUND = "bound on I(X;T), nats for each word"
_BACKING = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
_MOST_PICTURES = 24


def _curves(axes: Axes, group: Group, score: str, label_betas: bool = False) -> None:
    for line in styled(along(group, "beta"), "beta"):
        bounds = [bound for cell in line.cells if (bound := cell.score("bound").mean) is not None]
        if not bounds:
            if (level := line.cells[0].score(score).mean) is not None:
                style = line.style.copy()
                style.update(markevery=[1], linewidth=0.8, clip_on=False)
                axes.axhline(100 * level, label=line.label, **style)
            continue
        if line.cells[0].settings["beta"] is None:
            plot_score(axes, bounds, line, score, linestyle="none", markersize=6)
            continue
        plot_score(axes, bounds, line, score)
        plot_score(axes, bounds, line, f"{score}_sampled", label="_", alpha=0.45, markerfacecolor="white")
        for bound, cell in zip(bounds, line.cells, strict=True) if label_betas else ():
            place = bound, 100 * (cell.score(score).mean or 0)
            shift, side = ((-4, 4), "right") if cell.settings["method"] == "discrete" else ((4, 4), "left")
            beta = f"{cell.settings['beta']:g}"
            axes.annotate(beta, place, shift, textcoords="offset points", ha=side, size=7, bbox=_BACKING)
    axes.set_xscale("symlog", linthresh=0.1, linscale=0.5)
    axes.set_xticks([0, *(factor * 10.0**power for power in range(-1, 4) for factor in (1, 3))])
    axes.xaxis.set_major_formatter("{x:g}")
    bounds = [cell.score("bound").mean or 0 for cell in group]
    axes.set_xlim(min((own for own in bounds if own), default=1) / 2.5, 2 * max(*bounds, 1))


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    return figure


def _trade_off(group: Group, slug: str) -> Drawing:
    figure = Figure(figsize=(6.5, 3.6))
    _curves(axes := figure.subplots(), group, "las", label_betas=True)
    axes.set(xlabel=_BOUND, ylabel="LAS (%)")
    caption = (
        "LAS against compression; each point is marked with its β. Pale points parse from sampled tags. "
        f"Level lines are the baselines that have no bound. {seed_count(group)}"
    )
    return Drawing(f"{slug}-trade-off", caption, _with_legend(figure, axes))


def _kept(group: Group, slug: str) -> Drawing:
    figure = Figure(figsize=(8, 2.9))
    panels = figure.subplots(1, 3, sharey=True)
    for axes, (name, title) in zip(
        panels, {"pos": "Part of speech", "tense": "Tense", "lemma": "Lemma"}.items(), strict=True
    ):
        _curves(axes, group, name)
        if (guess := group[0].score(f"{name}_majority").mean) is None:
            title += " (not marked)"
        else:
            axes.axhline(100 * guess, color=GREY, linestyle=":", linewidth=1, label="most frequent")
        axes.set(title=title, ylim=(0, 102))
    panels[0].set_ylabel("accuracy (%)")
    panels[1].set_xlabel(_BOUND)
    caption = f"What a probe recovers from the tags. Pale points are sampled tags. {seed_count(group)}"
    return Drawing(f"{slug}-kept", caption, _with_legend(figure, panels[0]))


def _pictures(pictured: Group, slug: str) -> Drawing:
    cells = pictured[:_MOST_PICTURES]
    columns = min(len(cells), 3 if len(cells) < 10 else 4)
    figure = Figure(figsize=(1.2 + 2.2 * columns, 0.3 + 2.2 * (rows := -(-len(cells) // columns))))
    named = [tag for tag, _ in Counter(tag for *_, tag in cells[0].first.picture).most_common(7)]
    for at, cell in enumerate(cells, 1):
        axes, own = figure.add_subplot(rows, columns, at), cell.settings
        for look, tag in enumerate([*named, None]):
            points = [(x, y) for x, y, its in cell.first.picture if (its if its in named else None) == tag]
            colour, label = (COLOURS[look], printable(tag)) if tag else ("#BBBBBB", "other")
            if points:
                xs, ys = zip(*points, strict=True)
                axes.scatter(
                    xs, ys, 7, colour, marker=MARKERS[look], linewidths=0, label=label, zorder=bool(tag)
                )
        keys = distinguishing(other for other in cells if other.settings["method"] == own["method"])
        shown = [key for key in own if own[key] is not None and (key in keys or key == "beta")]
        details = (f"{heading(key).lower()} {spelled(key, own[key])}" for key in shown)
        axes.set(title=", ".join([own["method"], *details]), xticks=[], yticks=[])
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center", markerscale=2.5)
    caption = (
        f"The tags of {len(cells[0].first.picture):,} test words on their first two principal components, "
        "for the first seed, coloured by part of speech. Discrete tags are drawn by their logits."
    )
    if len(cells) < len(pictured):
        caption += f" These are the first {len(cells)} of {len(pictured)} settings."
    return Drawing(f"{slug}-tags", caption, figure)


def drawings(group: Group, slug: str) -> Iterator[Drawing]:
    yield _trade_off(group, slug)
    yield _kept(group, slug)
    if pictured := [cell for cell in group if cell.first.picture]:
        yield _pictures(pictured, slug)
