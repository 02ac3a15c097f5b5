"""A table as HTML, Markdown or LaTeX. Users' text stays text in each."""

import re
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from itertools import groupby
from math import inf

from bbench.tables.model import Column, Table

_MARKS = "*†‡§¶"
_LINES, _WIDTH = 44, 150  # past these, in lines and characters, a LaTeX table is cut into parts
_COLUMN = 56  # about how many characters of a compact table fit one column of a two-column page


def _flat(table: Table) -> Table:
    """With a column for the groups."""
    if not any(table.groups):
        return table
    rows = [row._replace(values=[row.group, *row.values]) for row in table.rows]
    return replace(table, columns=[Column(table.grouped_by, "text"), *table.columns], rows=rows)


def html(table: Table) -> str:
    table, several = table.on("page"), len(table.groups) > 1
    lead = "".join(f'<p class="lead">{escape(paragraph)}</p>' for paragraph in table.lead)
    names = (" ".join(row.values[: table.keys]) + f" on {row.group}" * several for row in table.rows)
    said = [*table.groups.items(), *zip(names, (row.remarks for row in table.rows), strict=True)]
    title = table.title if several else " · ".join([table.title, *filter(None, table.groups)])
    table = _flat(table) if several else table
    head = "".join(f"<th>{escape(column.heading)}</th>" for column in table.columns)
    rows = ("".join(f"<td>{escape(value)}</td>" for value in row.values) for row in table.rows)
    items = (f"<li>{escape(name)}: {'<br>'.join(map(escape, map(str, it)))}</li>" for name, it in said if it)
    closing = (f"<li>{escape(str(remark))}</li>" for remark in table.closing)
    remarks = re.sub("`([^`<]+)`", r"<code>\1</code>", "".join([*items, *closing]))
    return (
        (lead or f"<p><strong>{escape(title)}</strong></p>")
        + f'<div class="scroll"><table><tr>{head}</tr>\n'
        + "".join(f"<tr>{row}</tr>\n" for row in rows)
        + f'</table></div><ul class="small">{remarks}</ul>'
        + f'<p class="small">{"<br>".join(map(escape, table.notes))}</p>\n'
    )


def _for_a_paper(table: Table) -> Table:
    """Its caveats are footnotes."""
    table, marks, rows = table.on("page"), dict[str, str](), []
    at = next((at for at, column in enumerate(table.columns) if column.kind == "verdict"), 0)
    for row in table.rows:
        values = row.values.copy()
        remarks = *table.groups.get(row.group, ()), *row.remarks
        for caveat in dict.fromkeys(it.text for it in remarks if it.caveat):
            mark = _MARKS[len(marks)] if len(marks) < len(_MARKS) else f"({len(marks) + 1})"
            values[at] += f" {marks.setdefault(caveat, mark)}"
        rows.append(row._replace(values=values))
    footnotes = (f"{mark} {text}" for text, mark in marks.items())
    return replace(table, rows=rows, notes=[*table.notes, *footnotes])


def escaped_markdown(text: str) -> str:
    return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[]))", r"\\\1", text.replace("\n", " "))


def markdown(table: Table) -> str:
    table = _flat(_for_a_paper(table))
    rows = [[column.heading for column in table.columns], *(row.values for row in table.rows)]
    lines = ["| " + " | ".join(map(escaped_markdown, row)) + " |" for row in rows]
    lines.insert(1, "|" + "".join("--:|" if it.kind == "number" else "---|" for it in table.columns))
    parts = [f"**{escaped_markdown(table.title)}**", "\n".join(lines), *map(escaped_markdown, table.notes)]
    return "\n\n".join(parts) + "\n"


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
    "¶": r"\P{}",
    "≤": r"$\leq$",
    "∞": r"$\infty$",
    "−": "$-$",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "\n": " ",
}


def escaped_latex(text: str) -> str:
    return re.sub(r"(?<![\w=-])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))


def _latex_across(text: str, table: Table, style: str) -> str:
    """A line of its own. A compact table breaks a long one, so that it cannot widen the table."""
    escaped = escaped_latex(text)
    side = "@{}l" if table.compact else "l"
    if table.compact and len(text) > _COLUMN - 10:
        escaped = re.sub(r"(?<=[,/=_])(?! )", r"\\allowbreak{}", escaped)
        side = r"@{}p{0.95\linewidth}@{}"
        style = rf"\raggedright{style}"
    return rf"\multicolumn{{{len(table.columns)}}}{{{side}}}{{{style}{{{escaped}}}}} \tabularnewline"


def _latex_rows(table: Table) -> Iterator[str]:
    room = _COLUMN - sum(_widths(table)[1:]) if table.compact else inf
    for group, rows in groupby(table.rows, lambda row: row.group):
        if group:
            yield r"\addlinespace " + _latex_across(group, table, r"\textbf")
        for key, *values in (row.values for row in rows):
            if len(key) > room:
                yield _latex_across(key, table, "")
            yield " & ".join(map(escaped_latex, [key if len(key) <= room else "", *values])) + r" \\"


def _widths(table: Table) -> list[int]:
    columns = zip(
        (column.heading for column in table.columns), *(row.values for row in table.rows), strict=True
    )
    return [min(max(map(len, column)), 50) for column in columns]


def _latex_page(table: Table, notes: list[str]) -> str:
    """It shrinks if it is wider than the line."""
    sides = "".join({"number": "r", "prose": "p{22em}"}.get(column.kind, "l") for column in table.columns)
    sides = f"@{{}}{sides}@{{}}" if table.compact else sides
    padding = "2.5pt" if table.compact else "4pt"
    head = " & ".join(escaped_latex(column.heading) for column in table.columns) + r" \\"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        rf"\par\noindent\begin{{minipage}}{{\linewidth}}\footnotesize\setlength{{\tabcolsep}}{{{padding}}}",
        rf"\textbf{{{escaped_latex(table.title)}}}\par\smallskip\noindent",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{sides}}}",
        *(r"\toprule", head, r"\midrule", *_latex_rows(table), r"\bottomrule"),
        r"\end{tabular}}",
        r"\end{minipage}\par\nopagebreak{\footnotesize\raggedright",  # long notes may go on overleaf
        *(rf"\smallskip {escaped_latex(note)}\par" for note in notes),
        r"}\bigskip",
    ]
    return "\n".join(lines) + "\n"


def latex(table: Table) -> str:
    table = _for_a_paper(table)
    parts = list(table.cut(_widths(table), inf if table.compact else _WIDTH))
    lines = len(list(_latex_rows(table)))
    step = _LINES * len(table.rows) // lines if lines else 1
    pages = [
        replace(part, rows=part.rows[first : first + step])
        for part in parts
        for first in range(0, len(part.rows) or 1, step)
    ]
    return "\n".join(_latex_page(page, table.notes if page is pages[-1] else []) for page in pages)
