"""The summary's table, for a page or a paper."""

from collections.abc import Sequence

from bbench.report import markup
from bbench.report.outline import Point, all_series, sections, usual_epochs
from bbench.report.phrases import tie_count, verdict_words
from bbench.statistics.summary import Summary
from bbench.util.wording import counted, mean_and_error, printable, with_interval

HEADINGS = ("Seeds", "LLP", "Untrained LLP", "Change [95%]", "Colless", "Ties", "Verdict")
_ALIGNMENT = "ll" + "r" * (len(HEADINGS) - 1) + "l"
MARKS = {
    "*": "The corpus is not symmetric, so a lean may come from the data.",
    "†": "The parser took no training step.",
    "‡": "Every seed gave the same trees, so the verdict rests on one outcome.",
    "§": "Not every tree is binary: the first three values are signed Colless, for which no bias gives 0.",
}


def row(point: Point) -> list[str]:
    cell, metric = point.cell, point.cell.evidence.metric
    applies = (
        not cell.first.corpus_facts.symmetric,
        cell.seeds and not cell.trained,
        cell.one_outcome,
        metric != "llp",
    )
    marks = "".join(mark for mark, on in zip(MARKS, applies, strict=True) if on)
    return [
        f"{cell.seeds} ({len(cell.errors)} failed)" if cell.errors else str(cell.seeds),
        mean_and_error(cell.metrics[metric]),
        mean_and_error(cell.origins.untrained[metric]),
        with_interval(cell.origins.change[metric]),
        mean_and_error(cell.metrics["colless"]),
        tie_count(cell.origins.ties),
        f"{verdict_words(cell.evidence.verdict)} {marks}".strip(),
    ]


def footnotes(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"{mark} {meaning}" for mark, meaning in MARKS.items() if any(mark in own[-1] for own in rows)]


def _table(summary: Summary) -> tuple[list[list[str]], list[str]]:
    rows = [
        [printable(point.cell.first.corpus) if point.w else section.title, point.series.label, *row(point)]
        for section in sections(summary, all_series(summary))
        for point in sorted(section.points, key=lambda point: point.w or 0)
    ]
    epochs = usual_epochs(summary)
    basis = f"Means ± one standard error over seeds. Unless marked: native, up to {counted(epochs, 'epoch')}."
    return [["Corpus", "Parser", *HEADINGS], *rows], [basis, *footnotes(rows)]


def markdown(summary: Summary) -> str:
    return markup.markdown(*_table(summary), _ALIGNMENT)


def latex(summary: Summary) -> str:
    return markup.latex(*_table(summary), _ALIGNMENT)
