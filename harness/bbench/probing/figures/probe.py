"""Selectivity against each control on a probe's complexity."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from bbench.probing.figures.lines import along, plot_score, seed_count, styled
from bbench.probing.summary import Group, rank
from bbench.probing.tables import spelled
from bbench.report.style import GREY, Drawing

_AXES = {
    "size": "rank or hidden size",
    "dropout": "dropout",
    "weight_decay": "weight decay",
    "sentences": "training sentences",
    "steps": "step limit",
    "layer": "layer",
}
_PANELS = {
    "accuracy": "Accuracy (%)",
    "control_accuracy": "Control accuracy (%)",
    "selectivity": "Selectivity",
}


def _against(axis: str, lines: Sequence[Group], slug: str) -> Drawing:
    values = sorted({cell.settings[axis] for cells in lines for cell in cells}, key=rank)
    figure = Figure(figsize=(7.5, 2.7 + 0.2 * (len(lines) // 4)))
    panels = figure.subplots(1, len(_PANELS), sharex=True)
    panels[1].sharey(panels[0])
    for line in styled(lines, axis):
        xs = [values.index(cell.settings[axis]) for cell in line.cells]
        for axes, name in zip(panels, _PANELS, strict=True):
            plot_score(axes, xs, line, name)
        plot_score(panels[1], xs, line, "ceiling", color=GREY, linestyle=":", marker="_", label="ceiling")
    for axes, label in zip(panels, _PANELS.values(), strict=True):
        axes.set(title=label, xlabel=_AXES[axis], xlim=(-0.4, len(values) - 0.6))
        axes.set_xticks(range(len(values)), [spelled(axis, value) for value in values])
    handles, labels = panels[1].get_legend_handles_labels()
    named = dict(sorted(zip(labels, handles, strict=True), key=lambda pair: pair[0] == "ceiling"))
    figure.legend(named.values(), named, loc="outside lower center", ncols=4)
    caption = f"Selectivity against {_AXES[axis]}. {seed_count([cell for cells in lines for cell in cells])}"
    return Drawing(f"{slug}-{axis.replace('_', '-')}", caption, figure)


def drawings(group: Group, slug: str) -> Iterator[Drawing]:
    swept = {axis: [cells for cells in along(group, axis) if len(cells) > 1] for axis in _AXES}
    if not any(swept.values()):
        swept["size"] = along(group, "size")
    return (_against(axis, lines, slug) for axis, lines in swept.items() if lines)
