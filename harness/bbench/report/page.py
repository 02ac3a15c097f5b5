"""The report on branching bias: its figures, and the page that holds them."""

from collections.abc import Callable, Iterator
from pathlib import Path

from bbench.analysis.sources import explain
from bbench.analysis.summary import Summary
from bbench.errors import UsageError
from bbench.report import curves, heads, means, structure, twins
from bbench.report.outline import Section, all_series, sections
from bbench.report.provenance import commands, provenance
from bbench.report.publishing import drawing_style, saved, write_page
from bbench.report.style import Drawing, Palette
from bbench.tables import answer, causes, methods, runs
from bbench.util.wording import counted


def _drawings(section: Section, palette: Palette) -> Iterator[Drawing | None]:
    if section.measured:
        yield means.against_w(section, palette)
        yield twins.corpus_part_against_w(section, palette)
        yield twins.f1_and_baselines(section, palette)
        yield means.every_seed(section, palette)
        yield structure.heat_maps(section)
        yield structure.frequent_trees(section, palette)
        yield curves.training_curves(section, palette)
        yield from curves.against_options(section, palette)


def _incomplete(summary: Summary) -> Iterator[str]:
    cells = summary.cells
    done, failed = sum(cell.seeds for cell in cells), sum(len(cell.errors) for cell in cells)
    missing = sum(cell.missing for cell in cells)
    yield f"{counted(done, 'run')} succeeded. The means lack {failed} failed and {missing} missing."
    for cell in cells:
        for seed, error in cell.errors.items():
            yield f"{cell.label} on {cell.labels.corpus}, seed {seed}, failed: " + error.partition("\n\n")[0]


def write_report(summary: Summary, folder: Path, say: Callable[[str], None]) -> Path:
    """The template is handed only text and tables."""
    series = all_series(summary)
    parts, palette, shown = sections(summary, series), Palette(series), []
    with drawing_style(say):
        overviews = (
            draw(parts, palette) for draw in (means.overview, twins.parts, heads.against_the_language)
        )
        headlines = [saved(drawing, folder) for drawing in overviews if drawing]
        for section in parts:
            say(f"Drawing {section.title}")
            figures = [saved(drawing, folder) for drawing in _drawings(section, palette) if drawing]
            tables = runs.cell_tables([it.cell for it in sorted(section.points, key=lambda it: it.w or 0)])
            shown.append({"slug": section.slug, "title": section.title, "tables": tables, "figures": figures})
    try:
        paragraph, bibtex = methods.paragraph(summary, full=True), methods.bibtex(summary, full=True)
    except UsageError as error:
        paragraph, bibtex = str(error), ""
    biased = [parser for parser in summary.in_display_order if parser.biased]
    if sources := causes.explanation_tables([explain(parser, summary) for parser in biased]):
        shown.insert(
            0, {"slug": "sources", "title": "The sources of each lean", "tables": sources, "figures": []}
        )
    return write_page(
        folder / "report.html",
        "page.html",
        title="Branching bias report",
        answer=answer.for_a_page(summary),
        overall=runs.overall(summary),
        colours={it.label: palette.colour(it) for it in series},
        headlines=headlines,
        parts=shown,
        incomplete=list(_incomplete(summary)),
        parsers=[(it.label, commands(it.parser), provenance(it.parser)) for it in series],
        methods=paragraph,
        bibtex=bibtex,
    )
