"""`bbench summary` and `bbench export`"""

import json
import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bbench.commands import JsonFlag
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.records import Record

Source = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A results folder, such as results/local, or an exported JSONL file."),
]


class TableFormat(StrEnum):
    terminal = "terminal"
    markdown = "markdown"
    latex = "latex"


class ExportFormat(StrEnum):
    jsonl = "jsonl"
    csv = "csv"


def stored(source: Path) -> list["Record"]:
    from bbench.export import from_jsonl
    from bbench.store import Store
    from bbench.terminal.console import warn, warn_damaged

    return from_jsonl(source, warn) if source.is_file() else Store(source, warn_damaged).all_records()


def holds_trials(source: Path) -> bool:
    """Whether it is a folder of `probe` or `bottleneck` results, with none of `run`."""
    from bbench.terminal.console import say

    if not (source.is_dir() and (trial := next(source.rglob("*.trial.json"), None))):
        return False
    if runs := any(source.rglob("*.run.json")):
        say(f"This is about the parsers' runs. For the probes and bottlenecks, name {trial.parent.parent}.")
    return not runs


def show_summary(records: Iterable["Record"], as_json: bool) -> None:
    from bbench.summary import summarise
    from bbench.terminal.console import print_json
    from bbench.terminal.table import print_summary

    if as_json:
        print_json(summarise(records).as_json())
    else:
        print_summary(summarise(records))


def summary(
    source: Source,
    form: Annotated[
        TableFormat, typer.Option("--format", help="The form of the table.")
    ] = TableFormat.terminal,
    as_json: JsonFlag = False,
) -> None:
    """Print the means and verdicts of every run in a results folder."""
    if as_json and form is not TableFormat.terminal:
        raise UsageError("Give --format or --json, not both.")
    if holds_trials(source):
        from bbench.controls.output import show, stored_trials

        show(stored_trials(source), "json" if as_json else form.value)
        return
    if form is TableFormat.terminal:
        show_summary(stored(source), as_json)
        return
    from bbench.report.tables import latex, markdown
    from bbench.summary import summarise

    sys.stdout.write((latex if form is TableFormat.latex else markdown)(summarise(stored(source))))


def export(
    source: Source,
    form: Annotated[
        ExportFormat, typer.Option("--format", help="The form of the rows.")
    ] = ExportFormat.jsonl,
) -> None:
    """Print one row for each run."""
    from bbench.export import rows, to_csv

    if holds_trials(source):
        from bbench.controls.output import exported, stored_trials

        sys.stdout.write(exported(stored_trials(source), form.value))
    elif form is ExportFormat.csv:
        sys.stdout.write(to_csv(stored(source)))
    else:
        sys.stdout.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(stored(source)))
