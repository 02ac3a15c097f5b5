"""The summary's table, for a page or a paper."""

import re
from collections.abc import Sequence

from bbench.report.outline import Point, all_series, sections, usual_epochs
from bbench.summary import Summary
from bbench.terminal.console import counted, printable
from bbench.terminal.layout import mean_and_error, tie_count, verdict_words, with_interval

HEADINGS = ("Seeds", "LLP", "Untrained LLP", "Change [95%]", "Colless", "Ties", "Verdict")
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
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[]))", r"\\\1", text.replace("\n", " "))

    rows, notes = _table(summary)
    lines = ["| " + " | ".join(map(escaped, own)) + " |" for own in rows]
    lines.insert(1, "|---|---|" + "--:|" * (len(HEADINGS) - 1) + "---|")
    return "\n".join(lines) + "\n\n" + "\n\n".join(map(escaped, notes)) + "\n"


_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "§": r"\S{}",
    "\n": " ",
}


def latex(summary: Summary) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![\w=-])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))

    rows, notes = _table(summary)
    head, *body = (" & ".join(map(escaped, own)) + r" \\" for own in rows)
    foot = (rf"\multicolumn{{{len(rows[0])}}}{{l}}{{\footnotesize {escaped(note)}}} \\" for note in notes)
    start = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{ll{'r' * (len(HEADINGS) - 1)}l}}"]
    return (
        "\n".join([*start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", *foot, r"\end{tabular}"])
        + "\n"
    )
