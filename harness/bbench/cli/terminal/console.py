"""The two consoles. Neither reads markup, so users' text stays text."""

import json

from rich.console import Console
from rich.text import Text

from bbench.util.wording import printable

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def text(content: str, style: str = "") -> Text:
    return Text(printable(content), style)


def say(message: str, style: str = "") -> None:
    err.print(text(message, style), soft_wrap=True)


def warn(message: str) -> None:
    say(message, "yellow")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False))
