"""The report on branching bias: its figures, and the page that holds them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from bbench.report import means, phrases, prose, structure, tables, twins
from bbench.report.outline import Section, all_series, sections, usual_epochs
from bbench.report.publishing import drawing_style, saved, write_page
from bbench.report.style import Drawing, Palette
from bbench.statistics.summary import Summary


def _drawings(section: Section, palette: Palette) -> Iterator[Drawing | None]:
    if section.measured:
        yield means.against_w(section, palette)
        yield twins.corpus_part_against_w(section, palette)
        yield twins.f1_and_baselines(section, palette)
        yield means.every_seed(section, palette)
        yield structure.heat_maps(section)
        yield structure.frequent_trees(section, palette)
        yield structure.loss_curves(section, palette)


def write_report(summary: Summary, folder: Path, say: Callable[[str], None]) -> Path:
    series = all_series(summary)
    parts, palette = sections(summary, series), Palette(series)
    shown: list[dict[str, Any]] = []
    with drawing_style(say):
        overviews = means.overview(parts, palette), twins.parts(parts, palette)
        headlines = [saved(drawing, folder) for drawing in overviews if drawing]
        for section in parts:
            say(f"Drawing {section.title}")
            figures = [saved(drawing, folder) for drawing in _drawings(section, palette) if drawing]
            rows = [tables.row(point) for point in section.points]
            shown.append({"section": section, "figures": figures, "rows": rows})
    return write_page(
        folder / "report.html",
        "page.html",
        title="Branching bias report",
        series=series,
        parts=shown,
        headlines=headlines,
        phrases=phrases,
        cells=summary.cells,
        palette=palette,
        prose=prose,
        tables=tables,
        epochs=usual_epochs(summary),
    )
