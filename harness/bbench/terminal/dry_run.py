"""What `run --dry-run` prints."""

from collections.abc import Sequence

from rich import box
from rich.table import Column, Table

from bbench.records import FORMAT
from bbench.runner import Standing
from bbench.terminal.console import counted, out, print_json, text
from bbench.terminal.table import print_trimmed


def print_dry_run(standings: Sequence[Standing], as_json: bool) -> None:
    rows = [
        {
            "plugin": standing.cell.plugin,
            "engine": standing.cell.engine,
            "corpus": standing.cell.corpus.spec,
            "epochs": standing.cell.epochs,
            "done": len(standing.done),
            "to_run": len(standing.missing),
            "failed": standing.failed,
        }
        for standing in standings
    ]
    if as_json:
        print_json({"format": FORMAT, "cells": rows})
        return
    names = (Column(heading, overflow="fold") for heading in ("Parser", "Engine", "Corpus"))
    counts = (Column(heading, justify="right", no_wrap=True) for heading in ("Epochs", "Done", "To run"))
    table = Table(
        *names, *counts, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for row in rows:
        table.add_row(*(text(str(value)) for key, value in row.items() if key != "failed"))
    print_trimmed(table)
    missing, done = sum(len(each.missing) for each in standings), sum(len(each.done) for each in standings)
    failed = sum(each.failed for each in standings)
    again = f" ({failed:,} failed before)" if failed else ""
    out.print(f"\n{counted(missing, 'run')} to do{again} and {done:,} already done.")
