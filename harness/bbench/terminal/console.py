"""The two consoles. Neither reads markup, so users' text stays text."""

import json
import unicodedata
from pathlib import Path

from rich.console import Console
from rich.text import Text

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def printable(content: str) -> str:
    """Control characters are spelled out, so that they cannot drive a terminal or break a file."""
    if content.isprintable():
        return content
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in ("Cc", "Cs") and c != "\n" else c for c in content
    )


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def say(message: str, style: str = "") -> None:
    err.print(text(message, style), soft_wrap=True)


def warn(message: str) -> None:
    say(message, "yellow")


def warn_damaged(path: Path) -> None:
    warn(f"{path} is damaged and is left out. `bbench run` does that run again.")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
