"""The figure that shows whether a parser follows the language or its own habit, as `grammar`'s heads move."""

from collections import defaultdict
from collections.abc import Sequence
from textwrap import fill

from matplotlib.figure import Figure

from bbench.corpora.grammar import Grammar
from bbench.report.means import NO_BIAS
from bbench.report.outline import Point, Section
from bbench.report.style import Drawing, Palette
from bbench.trees.forest import measured


def against_the_language(sections: Sequence[Section], palette: Palette) -> Drawing | None:
    lines: dict[str, list[tuple[float, Point]]] = defaultdict(list)
    for point in (point for section in sections for point in section.measured):
        about, standing = point.cell.about, point.cell.standing
        if about.corpus.startswith(f"{Grammar.kind}:") and standing.leads and (gold := measured(about.gold)):
            lines[point.cell.label].append((float(gold[0].signed_colless), point))
    if not any(len(line) > 1 for line in lines.values()):
        return None
    figure = Figure(figsize=(7.5, 3.4))
    panels = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, part in zip(panels, ("corpus", "parser"), strict=True):
        for label, line in lines.items():
            parts = [(x, getattr(point.cell.twin, part)) for x, point in sorted(line, key=lambda it: it[0])]
            found = [(x, value, value.interval or (value.mean,) * 2) for x, value in parts if value]
            axes.errorbar(
                [x for x, _, _ in found],
                [value.mean for _, value, _ in found],
                [[abs(ends[side] - value.mean) for _, value, ends in found] for side in (0, 1)],
                capsize=2,
                label=fill(label, 36) if part == "corpus" else None,
                **palette.line(line[0][1].series),
            )
        axes.axhline(0, **NO_BIAS)
        axes.set(title=f"The {part}'s part", xlabel="heads last  ←  the gold trees  →  heads first")
    panels[0].axline((0, 0), slope=1, label="the gold trees", **NO_BIAS | {"linestyle": "-"})
    panels[0].set_ylabel("left  ←  signed Colless  →  right")
    figure.legend(loc="outside lower center", ncols=4)
    caption = (
        "Each point is one `grammar`, placed by the signed Colless of its gold trees. A parser that follows "
        "the language has a corpus's part that rises with them. Its habit shows in its own part. Bars are "
        "95% intervals."
    )
    return Drawing("heads", caption, figure)
