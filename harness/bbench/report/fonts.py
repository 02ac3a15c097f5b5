"""A small copy of DejaVu Sans. Each PDF embeds a subset of its fonts, and cutting that from the whole font
takes longer than drawing the figure."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from fontTools.ttLib import TTFont
from matplotlib import get_data_path
from matplotlib.font_manager import FontEntry, fontManager

SMALL_FAMILY = "DejaVu Sans Basic"  # any other character falls back on the whole font
_CHARACTERS = "".join(map(chr, range(32, 127))) + "±×·−…←→βγ"
_FILES = {400: "DejaVuSans.ttf", 700: "DejaVuSans-Bold.ttf"}  # by weight


@cache
def register_small_fonts() -> TemporaryDirectory[str]:
    """The cache keeps their folder for as long as the process lives."""
    folder = TemporaryDirectory(prefix="bbench-fonts-")
    for weight, name in _FILES.items():
        path = Path(folder.name, name)
        with TTFont(Path(get_data_path(), "fonts", "ttf", name), recalcTimestamp=False) as font:
            options = subset.Options(legacy_kern=True, glyph_names=True, notdef_outline=True)
            options.drop_tables += ["GSUB", "GPOS", "GDEF", "MATH", "FFTM"]
            cutter = subset.Subsetter(options)
            cutter.populate(text=_CHARACTERS)
            cutter.subset(font)
            font.save(path)
        fontManager.ttflist.append(FontEntry(str(path), name=SMALL_FAMILY, weight=weight, size="scalable"))
    return folder
