"""`bbench verdict`, `ensemble` and `parse`: trees from elsewhere, from other trees, and for new text."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import bbench
from bbench.cli.commands import Expect, FullFlag, JsonFlag
from bbench.cli.commands.measure import Form
from bbench.cli.commands.results import CorpusLabel, ParserLabel, insist, show, stored_runs
from bbench.errors import UsageError


def verdict(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="One file of test trees for each seed, from seed 0; or just one, for a fixed system.",
        ),
    ],
    corpus: Annotated[str, Option(metavar="SPEC", help="The corpus that `bbench corpus write` was given.")],
    twin: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="The trees of the reversed corpus; once for each FILE."),
    ] = None,
    name: Annotated[
        str, Option("--name", metavar="NAME", help="The parser's name in the results.")
    ] = "trees",
    form: Annotated[
        Form | None, Option("--format", metavar="FORMAT", help="As for `bbench measure`.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Store the runs there, and write the report.")
    ] = None,
    expect: Expect = None,
    full: FullFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Say which way a parser leans, from trees that it made elsewhere."""
    from bbench.cli.terminal.console import say
    from bbench.cli.terminal.progress import Terminal

    results = bbench.verdict(
        files, corpus, twin=twin or (), name=name, format=form, out=out, listener=Terminal()
    )
    if out:
        say(f"Wrote {stored_runs(out).report(out, Terminal())}\n")
    show(results, as_json, full=full)
    insist(results, expect)


def ensemble(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="DIR | FILE...", help="A results folder; or files of trees, whose average is printed."
        ),
    ],
    size: Annotated[
        int | None,
        Option(
            min=1, metavar="K", help="Seeds in each group. Default: 3, or 1 with --twins or several parsers."
        ),
    ] = None,
    twins: Annotated[
        bool, Option("--twins", help="Add the mirrored trees of the reversed corpus, which removes any lean.")
    ] = False,
    parser: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Only this parser. Repeat it, and they vote together.")
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR2", help="Store the new cells there. It may be DIR.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="For files: it settles ties. Default: 0.")
    ] = None,
    form: Annotated[
        Form | None, Option("--format", metavar="FORMAT", help="For files: as for `bbench measure`.")
    ] = None,
    full: FullFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Average trees, with fair ties: over seeds, parsers or a model and its twin. It trains nothing."""
    from bbench.cli.terminal.progress import Terminal
    from bbench.util.wording import printable

    if len(sources) > 1:
        if size or twins or parser or out or full or as_json:
            raise UsageError(
                "--size, --twins, --parser, --out, --full and --json go with one results folder, "
                "not with files."
            )
        trees = bbench.average_files(sources, seed=seed or 0, format=form, listener=Terminal())
        sys.stdout.writelines(f"{printable(str(tree)) or '(())'}\n" for tree in trees)
    elif out is None or form or seed is not None:
        raise UsageError(
            "Give a results folder with --out; or two or more files of trees, which take --seed and --format."
        )
    else:
        results = bbench.ensemble(
            sources[0], size=size, twins=twins, parsers=parser or (), out=out, listener=Terminal()
        )
        show(results.made or results, as_json, full=full)


def parse(
    folder: Annotated[Path, Argument(metavar="DIR", help="A results folder of `run --keep-models`.")],
    file: Annotated[
        Path, Argument(metavar="FILE", help="One sentence a line, with spaces between its words.")
    ],
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Whose model. Default: the lowest.")] = None,
    parser: ParserLabel = None,
    corpus: CorpusLabel = None,
    plugin: Annotated[str | None, Option(metavar="FILE", help="The plugin's file, if it has moved.")] = None,
) -> None:
    """Print a bracketed tree for each line of a file, with a kept model."""
    from bbench.cli.terminal.progress import Terminal
    from bbench.util.wording import printable

    try:
        with file.open(encoding="utf-8-sig") as text:
            lines = list(text)
    except UnicodeDecodeError:
        raise UsageError(f"{file} is not UTF-8. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    trees = stored_runs(folder).parse(
        lines, parser=parser, corpus=corpus, seed=seed, plugin=plugin, listener=Terminal()
    )
    sys.stdout.writelines(f"{printable(str(tree))}\n" for tree in trees)
