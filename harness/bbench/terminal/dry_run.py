"""What `run --dry-run` prints."""

from collections.abc import Sequence

from bbench.forecast import cpu_seconds, wall_seconds
from bbench.records import FORMAT
from bbench.schedule import Resources, Standing
from bbench.terminal.console import counted, out, print_json, text
from bbench.terminal.layout import print_trimmed, ruled
from bbench.terminal.progress import duration


def print_dry_run(standings: Sequence[Standing], resources: Resources, as_json: bool) -> None:
    seconds = [cpu_seconds(standing) if resources.device == "cpu" else None for standing in standings]
    wall, unknown = wall_seconds(standings, seconds, resources.workers), seconds.count(None)
    rows = [
        {
            "plugin": standing.cell.plugin,
            "engine": standing.cell.engine,
            "corpus": standing.cell.corpus.spec,
            "epochs": standing.cell.epochs,
            "done": len(standing.done),
            "to_run": len(standing.missing),
            "failed": standing.failed,
            "estimated_cpu_seconds": own,
        }
        for standing, own in zip(standings, seconds, strict=True)
    ]
    if as_json:
        print_json({"format": FORMAT, "cells": rows, "estimated_seconds": None if unknown else wall})
        return
    table = ruled("Parser", "Engine", "Corpus", "Done", "To run", "CPU time", justify="right")
    table.columns[1].justify = table.columns[2].justify = "left"
    table.columns[0].no_wrap, table.columns[2].no_wrap, table.columns[2].overflow = True, False, "fold"
    for row, own in zip(rows, seconds, strict=True):
        cells = [text(str(row[key])) for key in ("plugin", "engine", "corpus", "done", "to_run")]
        table.add_row(*cells, "?" if own is None else duration(own) if row["to_run"] else "")
    print_trimmed(table)
    missing, done = sum(len(each.missing) for each in standings), sum(len(each.done) for each in standings)
    failed = sum(each.failed for each in standings)
    epochs = counted(standings[0].cell.epochs, "epoch")
    again = f" ({failed:,} failed before)" if failed else ""
    out.print(f"\n{counted(missing, 'run')} to do{again} and {done:,} already done, of up to {epochs}.")
    if wall or (missing and not unknown):
        amount = "At least" if unknown else "About"
        out.print(f"{amount} {duration(wall)} on this machine, with {counted(resources.workers, 'worker')}.")
    if unknown and resources.device == "cpu":
        out.print("A cell marked ? gets an estimate once one of its seeds is done.")
    elif unknown:
        out.print("Time on a GPU is not estimated.")
