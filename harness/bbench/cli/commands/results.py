"""`bbench summary` and `bbench export`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bbench.cli.commands import Expect, JsonFlag
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.results.records import Plan, Record
    from bbench.statistics.summary import Summary

Source = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A results folder, such as results/local, or an exported JSONL file."),
]


def stored(source: Path) -> tuple[list["Record"], list["Plan"]]:
    from bbench.cli.terminal.progress import Terminal
    from bbench.results.export import from_jsonl
    from bbench.results.store import Store

    store = Store(source, Terminal().damaged)
    return from_jsonl(source, Terminal().warn) if source.is_file() else (store.all_records(), store.plans())


def holds_trials(source: Path) -> bool:
    """Whether it is a folder of `probe` or `bottleneck` results, with none of `run`."""
    from bbench.cli.terminal.console import say

    if not (source.is_dir() and (trial := next(source.rglob("*.trial.json"), None))):
        return False
    if runs := any(source.rglob("*.run.json")) or any(source.rglob("*.runs.jsonl.xz")):
        say(f"This is about the parsers' runs. For the probes and bottlenecks, name {trial.parent.parent}.")
    return not runs


def show_summary(found: "Summary", as_json: bool, overall: bool) -> None:
    from bbench.cli.terminal.console import print_json
    from bbench.cli.terminal.table import print_summary

    if as_json:
        print_json(found.as_json())
    elif found.cells:
        print_summary(found, overall)


def insist(found: "Summary", expect: str | None) -> None:
    from bbench.cli.terminal.console import say

    others = [
        f"{own.first.plugin} is {own.verdict}" for own in found.parsers if expect and own.verdict != expect
    ]
    if others:
        say(f"Expected {expect}, but the overall verdict of {', and of '.join(others)}.", "red")
        raise typer.Exit(3)


def summary(
    source: Source,
    form: Annotated[
        Literal["terminal", "markdown", "latex"], typer.Option("--format", help="The form of the table.")
    ] = "terminal",
    expect: Expect = None,
    as_json: JsonFlag = False,
) -> None:
    """Print the means and verdicts of every run in a results folder."""
    if as_json and form != "terminal":
        raise UsageError("Give --format or --json, not both.")
    if holds_trials(source):
        from bbench.cli.terminal.trials import show, stored_trials

        if expect:
            raise UsageError("Probes and bottlenecks have no verdict. Leave --expect out.")
        show(stored_trials(source), "json" if as_json else form)
        return
    from bbench.report.tables import latex, markdown
    from bbench.statistics.summary import summarise

    found = summarise(*stored(source))
    if form == "terminal":
        show_summary(found, as_json, bool(expect))
    else:
        sys.stdout.write((latex if form == "latex" else markdown)(found))
    insist(found, expect)


def export(
    source: Source,
    form: Annotated[
        Literal["jsonl", "csv"], typer.Option("--format", help="The form of the rows.")
    ] = "jsonl",
) -> None:
    """Print one row for each run."""
    from bbench.results.export import jsonl, to_csv

    if holds_trials(source):
        from bbench.cli.terminal.trials import exported, stored_trials

        sys.stdout.write(exported(stored_trials(source), form))
    elif form == "csv":
        sys.stdout.write(to_csv(stored(source)[0]))
    else:
        sys.stdout.writelines(jsonl(*stored(source)))


def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    words: Annotated[
        bool, typer.Option(help="--no-words replaces the one test sentence that a record quotes by numbers.")
    ] = True,
) -> None:
    """Compress each cell's runs into one file, for sharing. The folder still resumes and merges."""
    from bbench.cli.terminal.progress import Terminal
    from bbench.results.records import without_words
    from bbench.results.store import Store

    store = Store(folder, Terminal().damaged)
    store.all_records()  # it refuses a folder that has none
    store.pack((lambda record: record) if words else without_words)
