"""How figures look, and how they are saved."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import get_font_names

from bbench.plugin.registry import default_names
from bbench.report.fonts import SMALL_FAMILY, register_small_fonts
from bbench.report.outline import Series

# Okabe and Ito's colours, which survive colour blindness. The first three differ in lightness too, and each
# parser has its own marker, so that grey print loses nothing.
COLOURS = ("#E69F00", "#0072B2", "#000000", "#CC79A7", "#009E73", "#56B4E9", "#D55E00", "#999999")
MARKERS = ("o", "s", "^", "D", "v", "P", "X", "<", ">")
DASHES = ("-", "--", ":", "-.")
GREY = "#767676"
_DPI = 200
_FONTS = (SMALL_FAMILY, "DejaVu Sans", "Noto Sans CJK JP", "Hiragino Sans", "IPAexGothic", "IPAGothic")


def settings() -> dict[Any, Any]:
    register_small_fonts()
    installed = set(get_font_names())
    return {
        "font.family": [name for name in _FONTS if name in installed] + ["sans-serif"],
        "font.size": 9,
        "figure.dpi": _DPI,  # so that text is measured once, for the layout and the PNG
        "axes.titlesize": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "legend.frameon": False,
        "figure.constrained_layout.use": True,
        "text.parse_math": False,  # users' words stay text
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "svg.fonttype": "none",  # in the page, the browser's fonts draw any script
        "svg.hashsalt": "bbench",
    }


class Palette:
    """A plugin keeps its colour and marker throughout. The default plugins keep theirs in every report."""

    def __init__(self, series: Iterable[Series]) -> None:
        self._order = list(dict.fromkeys([*default_names(), *(own.plugin for own in series)]))

    def colour(self, series: Series) -> str:
        return COLOURS[self._order.index(series.plugin) % len(COLOURS)]

    def line(self, series: Series) -> dict[str, Any]:
        colour = self.colour(series)
        return {
            "color": colour,
            "marker": MARKERS[(self._order.index(series.plugin) + series.variant // 2) % len(MARKERS)],
            "markerfacecolor": "white" if series.variant % 2 else colour,
            "markersize": 5,
            "linestyle": DASHES[series.variant % len(DASHES)],
            "linewidth": 1.2,
        }


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    figure: Figure

    def rendered(self) -> dict[str, bytes]:
        """By file type. No date goes in, so the same records give the same bytes."""
        if engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
        files = {}
        # With any layout engine, even "none", each file would be drawn twice.
        with matplotlib.rc_context({"figure.constrained_layout.use": False}):
            self.figure.set_layout_engine(None)
            for kind, metadata in (("png", None), ("pdf", {"CreationDate": None}), ("svg", {"Date": None})):
                self.figure.savefig(buffer := io.BytesIO(), format=kind, dpi=_DPI, metadata=metadata)
                files[kind] = buffer.getvalue()
        return files
