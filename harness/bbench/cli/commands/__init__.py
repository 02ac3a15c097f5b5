"""One module for each command or group of commands."""

from enum import StrEnum
from typing import Annotated, Literal

import typer

from bbench.errors import UsageError

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
FullFlag = Annotated[bool, typer.Option("--full", help="Print every table, and not only the short answer.")]
Expected = StrEnum("Expected", ["balanced", "left", "right", "mixed", "asymmetric", "undecided", "structure"])
Expect = Annotated[
    list[Expected] | None,
    typer.Option(
        metavar="VERDICT",
        help="Exit with 3 unless every parser has this verdict, such as balanced, or finds `structure`; "
        "repeatable.",
    ),
]
Size = Annotated[
    Literal["small", "published"] | None,
    typer.Option(help="published: the sizes of each parser's own paper. --set overrides them."),
]
Resume = Annotated[
    bool,
    typer.Option("--resume", help="Reuse your own plugin's stored results, and train only the rest."),
]
Device = Annotated[Literal["cpu", "cuda"], typer.Option(help="Where to compute.")]


def key_values(settings: list[str], flag: str = "--set") -> dict[str, str]:
    values: dict[str, str] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise UsageError(f"{flag} takes KEY=VALUE, not {setting!r}.")
        if values.setdefault(key, value) != value:
            raise UsageError(f"{flag} gives {key!r} two values. Run the command once for each.")
    return values
