"""`bbench summary` and `bbench export`"""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bbench.cli.commands import JsonFlag
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.results.records import Record
    from bbench.statistics.summary import Summary

Source = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A results folder, such as results/local, or an exported JSONL file."),
]


def stored(source: Path) -> list["Record"]:
    from bbench.cli.terminal.console import warn
    from bbench.cli.terminal.progress import Terminal
    from bbench.results.export import from_jsonl
    from bbench.results.store import Store

    return from_jsonl(source, warn) if source.is_file() else Store(source, Terminal().damaged).all_records()


def holds_trials(source: Path) -> bool:
    """Whether it is a folder of `probe` or `bottleneck` results, with none of `run`."""
    from bbench.cli.terminal.console import say

    if not (source.is_dir() and (trial := next(source.rglob("*.trial.json"), None))):
        return False
    if runs := any(source.rglob("*.run.json")):
        say(f"This is about the parsers' runs. For the probes and bottlenecks, name {trial.parent.parent}.")
    return not runs


def show_summary(found: "Summary", as_json: bool) -> None:
    from bbench.cli.terminal.console import print_json
    from bbench.cli.terminal.table import print_summary

    if as_json:
        print_json(found.as_json())
    elif found.cells:
        print_summary(found)


def summary(
    source: Source,
    form: Annotated[
        Literal["terminal", "markdown", "latex"], typer.Option("--format", help="The form of the table.")
    ] = "terminal",
    as_json: JsonFlag = False,
) -> None:
    """Print the means and verdicts of every run in a results folder."""
    if as_json and form != "terminal":
        raise UsageError("Give --format or --json, not both.")
    if holds_trials(source):
        from bbench.cli.terminal.trials import show, stored_trials

        show(stored_trials(source), "json" if as_json else form)
        return
    from bbench.report.tables import latex, markdown
    from bbench.statistics.summary import summarise

    found = summarise(stored(source))
    if form == "terminal":
        show_summary(found, as_json)
    else:
        sys.stdout.write((latex if form == "latex" else markdown)(found))


def export(
    source: Source,
    form: Annotated[
        Literal["jsonl", "csv"], typer.Option("--format", help="The form of the rows.")
    ] = "jsonl",
) -> None:
    """Print one row for each run."""
    from bbench.results.export import rows, to_csv

    if holds_trials(source):
        from bbench.cli.terminal.trials import exported, stored_trials

        sys.stdout.write(exported(stored_trials(source), form))
    elif form == "csv":
        sys.stdout.write(to_csv(stored(source)))
    else:
        sys.stdout.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows(stored(source)))
