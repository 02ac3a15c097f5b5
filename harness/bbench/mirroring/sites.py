"""Where in a parser's code something happens."""

from __future__ import annotations

import os
import sys
from functools import lru_cache

_LIBRARIES = ("torch", "numpy", "bbench")


@lru_cache(maxsize=None)
def _is_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def current_site() -> str:
    """The innermost line that is the parser's own, as "model.py:12"."""
    frame = sys._getframe(1)
    while frame.f_back and _is_library(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def inside_a_layer() -> bool:
    """Whether that line runs within the `forward` of a torch module."""
    frame, passed_parser = sys._getframe(1), False
    while frame.f_back:
        module = frame.f_globals.get("__name__", "")
        if passed_parser and module == "torch.nn.modules.module":
            return True
        passed_parser = passed_parser or not _is_library(module)
        frame = frame.f_back
    return False
