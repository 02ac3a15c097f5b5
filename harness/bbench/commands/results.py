"""`bbench summary` and `bbench export`"""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bbench.commands import JsonFlag

if TYPE_CHECKING:
    from bbench.records import Record

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder, such as results/local.")]


class ExportFormat(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def _stored(folder: Path) -> list["Record"]:
    from bbench.store import Store
    from bbench.terminal.console import warn_damaged

    return Store(folder, warn_damaged).all_records()


def show_summary(records: Iterable["Record"], as_json: bool) -> None:
    from bbench.summary import summarise
    from bbench.terminal.console import print_json
    from bbench.terminal.table import print_summary

    if as_json:
        print_json(summarise(records).as_json())
    else:
        print_summary(summarise(records))


def summary(folder: Folder, as_json: JsonFlag = False) -> None:
    """Print the means and verdicts of every run in a results folder."""
    show_summary(_stored(folder), as_json)


def export(
    folder: Folder,
    form: Annotated[
        ExportFormat, typer.Option("--format", help="The form of the rows.")
    ] = ExportFormat.jsonl,
) -> None:
    """Print one row for each run."""
    from bbench.export import rows, to_csv

    if form is ExportFormat.csv:
        sys.stdout.write(to_csv(_stored(folder)))
    else:
        sys.stdout.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(_stored(folder)))
