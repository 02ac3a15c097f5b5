"""`bbench symmetry`"""

from typing import Annotated

import typer
from typer import Option

from bbench.cli.commands import JsonFlag, Size, key_values


def symmetry(
    plugin: Annotated[
        list[str],
        Option(metavar="NAME|FILE", help="An installed parser, or a .py or .toml file; repeatable."),
    ],
    corpus: Annotated[str, Option(metavar="SPEC", help="Use a sample of this corpus.")] = "grammar",
    settings: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="An option, as for `run`.")
    ] = None,
    size: Size = None,
    engine: Annotated[
        str | None,
        Option(
            metavar="native|upstream|docker", help="Default: BBENCH_ENGINE, or native if the parser has it."
        ),
    ] = None,
    epochs: Annotated[
        int, Option(min=1, metavar="N", help="How many epochs you train for, so that late ones are checked.")
    ] = 30,
    as_json: JsonFlag = False,
) -> None:
    """Check exactly, in seconds, whether a parser is its own mirror image.

    The outcome is symmetric, broken or unknown. It exits with 3 unless every parser is symmetric, and stores
    nothing.
    """
    from bbench.cli.terminal.console import out, print_json, text
    from bbench.cli.terminal.progress import Terminal
    from bbench.symmetry_check import api

    results = api.symmetry(
        plugin,
        corpus,
        options=key_values(settings or []),
        size=size,
        engine=engine,
        epochs=epochs,
        listener=Terminal(),
    )
    if as_json:
        print_json(results.as_json())
    else:
        out.print(text(str(results)), soft_wrap=True)
    if not results.symmetric:
        raise typer.Exit(3)
