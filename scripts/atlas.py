"""The atlas: whether each parser leans, and whether it finds structure."""

from functools import cache
from pathlib import Path

import matplotlib

import atlas_symmetry
from atlas_figure import figure
from atlas_rows import Lean, Row, rows
from bbench import render
from bbench.analysis.cells import CellSummary
from bbench.analysis.sources import explain
from bbench.analysis.summary import Summary
from bbench.report.style import Drawing, settings
from bbench.tables import causes, runs
from bbench.tables.markup import escaped_markdown
from bbench.tables.phrases import structure_words, verdict_words
from bbench.util.estimates import Difference
from committed import RESULTS, Rows, as_markdown, load

FOLDER = RESULTS / "atlas"


def _lean(lean: Lean) -> str:
    return f"{lean.mean:+z.2f}{'ᴸ' * (lean.metric == 'llp')} `{lean.cell.about.corpus.partition(':')[0]}`"


def _sources(row: Row) -> str:
    """On the corpora that its leans are taken from."""
    found = explain(row.parser, row.summary).by_corpus
    return "; ".join(
        dict.fromkeys(found[it.cell] for it in row.leans if it.cell in found and it.cell.decisive.leaning)
    )


def _size(value: Difference | None) -> str:
    return f"{value.mean:z.3f}" if value else ""


def _seeds(cell: CellSummary) -> str:
    evidence = cell.decisive
    if evidence.design.deterministic:
        return "all"
    lost = f" of {evidence.seeds + evidence.lost}" if evidence.lost else ""
    return f"{evidence.seeds}{lost}" + "†" * (not cell.design.sequential)


def atlas(found: list[Row]) -> Rows:
    yield [
        "Parser",
        "Verdict",
        "Lean",
        "It comes from",
        "Finds structure",
        "Excess",
        "Between marks",
        "Seeds",
    ]
    for row in found:
        yield [
            escaped_markdown(row.title),
            verdict_words(row.parser),
            ", ".join(map(_lean, row.leans)),
            _sources(row),
            structure_words(row.parser),
            _size(row.excess),
            _size(row.between_marks),
            "/".join(map(_seeds, row.cells)),
        ]


@cache
def committed() -> Summary:
    return load(FOLDER)


def tables() -> dict[str, str]:
    return {"atlas": as_markdown(atlas(rows(committed())), (0, 1, 2, 3, 4))} | atlas_symmetry.tables()


def pages() -> dict[Path, str]:
    """The tables that `bbench summary --full` and `bbench explain` print."""
    summary = committed()
    return {
        FOLDER / "table.md": render([runs.overall(summary), *runs.cell_tables(summary.cells)]),
        FOLDER / "sources.md": render(
            causes.explanation_tables([explain(parser, summary) for parser in summary.parsers])
        ),
    }


def draw() -> None:
    with matplotlib.rc_context(settings()):
        drawing = Drawing("atlas", "", figure(rows(committed())))
        (FOLDER / "atlas.png").write_bytes(drawing.rendered()["png"])
