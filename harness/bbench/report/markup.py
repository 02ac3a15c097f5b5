"""A table as Markdown or LaTeX. The first row holds the headings, and `alignment` an l or r for each."""

import re
from collections.abc import Sequence

Rows = Sequence[Sequence[str]]


def markdown(rows: Rows, notes: Sequence[str], alignment: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_<>|&~$]|\](?=[(\[]))", r"\\\1", text.replace("\n", " "))

    lines = ["| " + " | ".join(map(escaped, own)) + " |" for own in rows]
    lines.insert(1, "|" + "".join("---|" if side == "l" else "--:|" for side in alignment))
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
    "¶": r"\P{}",
    "≤": r"$\leq$",
    "∞": r"$\infty$",
    "·": r"$\cdot$",
    "β": r"$\beta$",
    "γ": r"$\gamma$",
    "\n": " ",
}


def latex(rows: Rows, notes: Sequence[str], alignment: str) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"(?<![\w=-])-(?=\d)", "$-$", text.translate(str.maketrans(_LATEX)))

    head, *body = (" & ".join(map(escaped, own)) + r" \\" for own in rows)
    foot = (rf"\multicolumn{{{len(rows[0])}}}{{l}}{{\footnotesize {escaped(note)}}} \\" for note in notes)
    start = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{alignment}}}"]
    return (
        "\n".join([*start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", *foot, r"\end{tabular}"])
        + "\n"
    )
