"""`bbench summary`, `compare`, `explain`, `export` and `pack`"""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import bbench
from bbench.cli.commands import Expect, FullFlag, JsonFlag
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.api.results import Command

Source = Annotated[
    Path,
    typer.Argument(metavar="DIR", help="A results folder, such as results/local, or an exported JSONL file."),
]


ParserLabel = Annotated[
    str | None, typer.Option(metavar="LABEL", help="Only this parser, as a summary labels it.")
]
CorpusLabel = Annotated[
    str | None, typer.Option(metavar="LABEL", help="Only this corpus, as a summary labels it.")
]


Form = Annotated[
    Literal["terminal", "markdown", "latex"], typer.Option("--format", help="The form of the tables.")
]


def stored(source: Path) -> "bbench.Results | bbench.TrialResults":
    from bbench.cli.terminal.progress import Terminal

    return bbench.load_results(source, Terminal())


def stored_runs(source: Path) -> "bbench.Results":
    if not isinstance(results := stored(source), bbench.Results):
        raise UsageError(f"{source} holds probes or bottlenecks, and this is for the runs of parsers.")
    return results


def _refuse_both(form: str, as_json: bool) -> None:
    if as_json and form != "terminal":
        raise UsageError("Give --format or --json, not both.")


def show(
    results: "bbench.Results | bbench.TrialResults", as_json: bool, form: str = "terminal", full: bool = False
) -> None:
    from bbench.cli.terminal.console import print_json

    if as_json:
        print_json(results.as_json())
    else:
        print(results.table(form, full), end="")


def insist(results: "bbench.Results", expect: Sequence[str] | None) -> None:
    from bbench.cli.terminal.console import say

    unmet = {wanted: reasons for wanted in expect or () if (reasons := results.unmet(wanted))}
    for wanted, reasons in unmet.items():
        say(f"Expected {wanted}, but {'; and '.join(reasons)}.", "red")
    if unmet:
        raise typer.Exit(3)


def summary(
    source: Source,
    form: Annotated[
        Literal["terminal", "markdown", "latex", "methods", "bibtex"],
        typer.Option("--format", help="The form of the tables; or a methods paragraph, or its references."),
    ] = "terminal",
    expect: Expect = None,
    full: FullFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Print the lean and the verdict of each parser in a results folder."""
    _refuse_both(form, as_json)
    if expect or form in ("methods", "bibtex"):
        show(results := stored_runs(source), as_json, form, full)
        insist(results, expect)
    else:
        show(stored(source), as_json, form, full)


def _answer(source: Path, command: "Command", form: str, as_json: bool, against: str | None = None) -> None:
    from bbench.cli.terminal.console import print_json

    _refuse_both(form, as_json)
    results = stored_runs(source)
    if as_json:
        print_json(results.as_json(command, against))
    else:
        sys.stdout.write(bbench.render(results.tables(command, against), form))


def compare(
    source: Source,
    against: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="Compare with this parser alone, for narrower intervals."),
    ] = None,
    form: Form = "terminal",
    as_json: JsonFlag = False,
) -> None:
    """Print the differences between cells that share a corpus, paired by seed."""
    _answer(source, "compare", form, as_json, against)


def explain(source: Source, form: Form = "terminal", as_json: JsonFlag = False) -> None:
    """Say where each lean comes from: decoder, initialisation, training or pretraining."""
    _answer(source, "explain", form, as_json)


def export(
    source: Source,
    form: Annotated[
        Literal["jsonl", "csv", "trees"],
        typer.Option("--format", help="Rows, or bracketed trees, one a line."),
    ] = "jsonl",
    parser: ParserLabel = None,
    corpus: CorpusLabel = None,
    seed: Annotated[int | None, typer.Option(min=0, metavar="N", help="Only this seed.")] = None,
) -> None:
    """Print one row for each run, or its trees."""
    from bbench.cli.terminal.progress import Terminal
    from bbench.util.wording import printable

    if form == "trees":
        trees = stored_runs(source).trees(parser=parser, corpus=corpus, seed=seed, listener=Terminal())
        sys.stdout.writelines(f"{printable(str(tree)) or '(())'}\n" for tree in trees)
    elif parser or corpus or seed is not None:
        raise UsageError("--parser, --corpus and --seed go with --format trees.")
    else:
        sys.stdout.writelines(stored(source).export(form))


def pack(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")],
    words: Annotated[bool, typer.Option(help="--no-words leaves none of your text in the folder.")] = True,
) -> None:
    """Compress each parser's runs into one file, for sharing. The folder still resumes and merges."""
    from bbench.cli.terminal.progress import Terminal

    bbench.pack(folder, words=words, listener=Terminal())
