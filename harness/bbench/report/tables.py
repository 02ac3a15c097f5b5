"""The summary's table, for a page or a paper."""

from collections.abc import Callable, Sequence

from bbench.report import markup
from bbench.report.outline import Point, all_series, sections, usual_epochs
from bbench.report.phrases import lost_words, tie_count, twin_words, unfairness, verdict_words
from bbench.statistics.summary import Summary
from bbench.statistics.twins import Twin
from bbench.util.wording import counted, mean_and_error, printable, with_interval

HEADINGS = ("Seeds", "LLP", "Untrained LLP", "Change [95%]", "Colless", "Ties", "Untrained", "Verdict")
TWIN_HEADINGS = ("Seeds", "Parser's part [95%]", "Corpus's part [95%]", "Verdict")
MARKS = {
    "*": "The corpus is not symmetric, or its words are never renamed, so a lean may come from the data.",
    "†": "The parser took no training step.",
    "‡": "Every seed gave the same trees, so the verdict rests on one outcome.",
    "§": "Not every tree is binary: the first three values are signed Colless, for which no bias gives 0.",
    "¶": "The loss ended clearly above where it began, so the parser may not have learned.",
    "#": "Not used for a verdict: all seeds had one naming of the words. Repeat the command.",
}


def row(point: Point) -> list[str]:
    cell, metric = point.cell, point.cell.shown
    applies = (
        bool(unfairness(cell)),
        cell.seeds and not cell.trained,
        cell.one_outcome,
        metric != "llp",
        cell.loss_rose,
        cell.outdated,
    )
    marks = "".join(mark for mark, on in zip(MARKS, applies, strict=True) if on)
    lost = lost_words(len(cell.errors), cell.missing)
    return [
        f"{cell.seeds} ({lost})" if lost else str(cell.seeds),
        mean_and_error(cell.metrics[metric]),
        mean_and_error(cell.origins.untrained[metric]),
        with_interval(cell.origins.change[metric]),
        mean_and_error(cell.metrics["colless"]),
        tie_count(cell.origins.ties),
        verdict_words(cell.untrained_evidence),
        f"{verdict_words(cell.evidence)} {marks}".strip(),
    ]


def twin_row(twin: Twin) -> list[str]:
    evidence = twin.evidence
    seeds = f"{evidence.seeds} ({evidence.lost} failed or missing)" if evidence.lost else str(evidence.seeds)
    parts = map(with_interval, (twin.parser, twin.corpus))
    return ["all" if evidence.design.deterministic else seeds, *parts, twin_words(evidence)]


def footnotes(rows: Sequence[Sequence[str]]) -> list[str]:
    return [f"{mark} {meaning}" for mark, meaning in MARKS.items() if any(mark in own[-1] for own in rows)]


def _tables(summary: Summary, write: Callable[[markup.Rows, Sequence[str], str], str]) -> str:
    named = [
        ([printable(point.cell.first.corpus) if point.w else section.title, point.series.label], point)
        for section in sections(summary, all_series(summary))
        for point in sorted(section.points, key=lambda point: point.w or 0)
    ]
    rows = [[*names, *row(point)] for names, point in named]
    epochs = usual_epochs(summary)
    basis = f"Means ± one standard error over seeds. Unless marked: native, up to {counted(epochs, 'epoch')}."
    text = write([["Corpus", "Parser", *HEADINGS], *rows], [basis, *footnotes(rows)], "llrrrrrrll")
    if twins := [
        [*names, *twin_row(point.cell.twin)] for names, point in named if point.cell.leads and point.cell.twin
    ]:
        note = "Signed Colless on each corpus and on its reverse: half their sum, and half their difference."
        text += "\n" + write([["Corpus", "Parser", *TWIN_HEADINGS], *twins], [note], "llrrrl")
    return text


def markdown(summary: Summary) -> str:
    return _tables(summary, markup.markdown)


def latex(summary: Summary) -> str:
    return _tables(summary, markup.latex)
