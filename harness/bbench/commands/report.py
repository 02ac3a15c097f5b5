"""`bbench report`"""

from pathlib import Path
from typing import Annotated

import typer

from bbench.commands.results import Source, holds_trials, stored


def report(
    source: Source,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the results folder; for x.jsonl, x-report.")
    ] = None,
) -> None:
    """Write report.html, which works offline, and each figure as PDF and PNG in figures/."""
    from bbench.report.page import write_report
    from bbench.summary import summarise
    from bbench.terminal.console import printable, say

    if holds_trials(source):
        from bbench.controls.output import stored_trials
        from bbench.controls.page import write_controls_page

        print(printable(str(write_controls_page(stored_trials(source), out or source))))
        return
    summary = summarise(stored(source))
    folder = out or (source if source.is_dir() else source.with_name(f"{source.stem}-report"))
    print(printable(str(write_report(summary, folder, say))))
