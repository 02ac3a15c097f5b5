"""The atlas: whether each parser leans, and whether it finds structure."""

from functools import cache
from pathlib import Path

import matplotlib

import atlas_symmetry
from atlas_figure import figure
from atlas_rows import Row, rows
from bbench import render
from bbench.analysis.cells import CellSummary
from bbench.analysis.headline import Figure
from bbench.analysis.sources import explain
from bbench.analysis.summary import Summary
from bbench.report.style import Drawing, settings
from bbench.tables import causes, runs
from bbench.tables.markup import escaped_markdown
from bbench.tables.phrases import structure_words
from bbench.util.wording import with_interval
from committed import RESULTS, Rows, as_markdown, load

FOLDER = RESULTS / "atlas"


def _lean(lean: Figure) -> str:
    low, high = lean.size.interval or (lean.size.mean, lean.size.mean)
    interval = f" [{low:+z.2f}, {high:+z.2f}]" * (low < high)
    metric, corpus = "ᴸ" * (lean.metric == "llp"), lean.cell.about.corpus.partition(":")[0]
    return f"{lean.size.mean:+z.2f}{metric}{interval} `{corpus}`"


def _sources(row: Row) -> str:
    """On the corpora that its leans are taken from."""
    found = explain(row.parser, row.summary).by_corpus
    return "; ".join(
        dict.fromkeys(found[it.cell] for it in row.leans if it.cell in found and it.cell.decisive.leaning)
    )


def _seeds(cell: CellSummary) -> str:
    if cell.design.deterministic:
        return "all"
    planned = len(cell.planned)
    return f"{cell.seeds}" + f" of {planned}" * (cell.seeds < planned) + "†" * (not cell.design.sequential)


def leans(found: list[Row]) -> Rows:
    yield ["Parser", "Symmetry", "Reading", "Lean [95%]", "It comes from", "Seeds"]
    for row in found:
        lean = (
            ["0", "", ""]
            if row.fair
            else [", ".join(map(_lean, row.leans)), _sources(row), "/".join(map(_seeds, row.cells))]
        )
        yield [escaped_markdown(row.title), row.symmetry, row.reading, *lean]


def structure(found: list[Row]) -> Rows:
    yield ["Parser", "Finds structure", "Excess [95%]", "Between marks", "Seeds"]
    for row in found:
        sizes = with_interval(row.excess), with_interval(row.between_marks)
        yield [escaped_markdown(row.title), structure_words(row.parser), *sizes, str(row.cells[-1].seeds)]


def baselines(found: list[Row]) -> Rows:
    yield ["Trees", "Verdict", "Lean [95%]", "Excess"]
    for row in found:
        excess = f"{row.excess.mean:+z.3f}" if row.excess else ""
        yield [escaped_markdown(row.title), row.reading, ", ".join(map(_lean, row.leans)), excess]


@cache
def committed() -> Summary:
    return load(FOLDER)


def _parsers() -> list[Row]:
    return [row for row in rows(committed()) if not row.ignores_words]


def tables() -> dict[str, str]:
    made = {
        "atlas-leans": leans(_parsers()),
        "atlas-structure": structure(_parsers()),
        "atlas-baselines": baselines([row for row in rows(committed()) if row.ignores_words]),
    }
    return {name: as_markdown(table) for name, table in made.items()} | atlas_symmetry.tables()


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
        drawing = Drawing("atlas", "", figure(_parsers()))
        (FOLDER / "atlas.png").write_bytes(drawing.rendered()["png"])
