"""The `bbench` command. Each command imports what it needs when it runs, so that `--help` stays quick."""

import gc
import io
import os
import signal
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from bbench.cli.commands import (
    benchmark,
    bottleneck,
    corpus,
    fidelity,
    measure,
    plugin,
    probe,
    report,
    results,
    run,
    symmetry,
    trees,
)
from bbench.errors import BbenchError, UsageError

#: The sections of `bbench --help`, with the main job first.
SECTIONS = {
    "Find a lean, trace it and remove it": ("symmetry", "run", "verdict", "explain", "ensemble"),
    "Read and share results": ("summary", "compare", "report", "export", "parse", "pack"),
    "Parsers, corpora and trees": ("plugin", "corpus", "measure", "fidelity", "benchmark"),
    "Controls for word vectors": ("probe", "bottleneck", "compress"),
}


class SectionedGroup(TyperGroup):
    """Lists the commands by section, each with its whole first sentence."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for title, names in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name, self.commands[name].get_short_help_str(200)) for name in names])


app = typer.Typer(
    cls=SectionedGroup,
    help="Does an unsupervised constituency parser lean left or right by itself? Try: bbench run",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command()(symmetry.symmetry)
app.command()(run.run)
app.command()(results.summary)
app.command()(results.explain)
app.command()(results.compare)
app.command()(trees.verdict)
app.command()(trees.ensemble)
app.command()(trees.parse)
app.command()(results.export)
app.command()(results.pack)
app.command()(report.report)
app.command()(measure.measure)
app.command()(fidelity.fidelity)
app.command()(benchmark.benchmark)
app.command()(probe.probe)
app.command()(bottleneck.bottleneck)
app.command()(bottleneck.compress)
app.add_typer(corpus.app, name="corpus")
app.add_typer(plugin.app, name="plugin")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"bbench {version('bbench')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on the tests' small matrices, more only spin
    gc.set_threshold(100_000)  # records are many small objects with no cycles, which the collector rescans
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a scheduler's `kill` is an interruption too
    try:
        app(prog_name="bbench")
    except (ModuleNotFoundError, AttributeError):  # how Python lacks `resource` or `os.killpg`
        if sys.platform != "win32":
            raise
        sys.exit("Error: This command needs Linux or macOS. On Windows, run bbench under WSL.")
    except (BbenchError, OSError) as error:
        from bbench.cli.terminal.console import say

        say(f"Error: {error}", "red")
        sys.exit(2 if isinstance(error, UsageError) else 1)
    finally:
        gc.freeze()  # or leaving would scan them all once more
