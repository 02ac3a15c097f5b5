"""Writing a report: the figures, and the page that holds them."""

import base64
import re
import warnings
from collections.abc import Callable, Iterator
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from bbench.errors import UsageError
from bbench.report import means, prose, structure, style, tables
from bbench.report.outline import Section, all_series, sections, usual_epochs
from bbench.report.style import Drawing, Palette
from bbench.store import write_whole
from bbench.summary import Summary
from bbench.terminal.console import counted, printable
from bbench.terminal.layout import mean_and_error, with_interval

_KINDS = ("pdf", "png")


def _drawings(section: Section, palette: Palette) -> Iterator[Drawing | None]:
    if section.measured:
        yield means.against_w(section, palette)
        yield means.every_seed(section, palette)
        yield structure.heat_maps(section)
        yield structure.frequent_trees(section, palette)
        yield structure.loss_curves(section, palette)


def _write(path: Path, content: bytes) -> None:
    try:
        write_whole(path, content)
    except OSError as error:
        raise UsageError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from None


def _saved(drawing: Drawing, folder: Path) -> dict[str, str]:
    files = drawing.rendered()
    for kind in _KINDS:
        _write(folder / "figures" / f"{drawing.name}.{kind}", files[kind])
    return {"name": drawing.name, "caption": drawing.caption, "svg": base64.b64encode(files["svg"]).decode()}


def _figures_named_in(page: Path) -> set[str]:
    text = page.read_text(encoding="utf-8", errors="replace") if page.is_file() else ""
    return set(re.findall(r'<span class="file">figures/([\w-]+)\.pdf</span>', text))


def write_report(summary: Summary, folder: Path, say: Callable[[str], None]) -> Path:
    series = all_series(summary)
    parts, palette = sections(summary, series), Palette(series)
    shown: list[dict[str, Any]] = []
    with matplotlib.rc_context(style.settings()), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        overview = means.overview(parts, palette)
        headline = overview and _saved(overview, folder)
        for section in parts:
            say(f"Drawing {section.title}")
            figures = [_saved(drawing, folder) for drawing in _drawings(section, palette) if drawing]
            rows = [tables.row(point) for point in section.points]
            shown.append({"section": section, "figures": figures, "rows": rows})
    if any("Glyph" in str(warning.message) for warning in caught):
        say("The PDF and PNG figures lack some characters. Install a font such as Noto Sans CJK JP.")

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bbench.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"printable": printable, "mean": mean_and_error, "interval": with_interval}
    page = templates.get_template("page.html").render(
        series=series,
        parts=shown,
        headline=headline,
        cells=summary.cells,
        palette=palette,
        prose=prose,
        tables=tables,
        counted=counted,
        epochs=usual_epochs(summary),
        version=version("bbench"),
    )
    target = folder / "report.html"
    earlier = _figures_named_in(target)
    _write(target, page.encode())
    for name, kind in product(earlier - _figures_named_in(target), _KINDS):  # they would pass for current
        (folder / "figures" / f"{name}.{kind}").unlink(missing_ok=True)
    return target
