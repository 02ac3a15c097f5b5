"""`bbench fidelity`"""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bbench.cli.commands import JsonFlag, key_values
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.running.plan import Cell

MOST_SEEDS = 1000


def _plan(plugins: list[str] | None, corpus: str, settings: list[str]) -> "list[Cell]":
    from bbench.plugin.registry import load_plugin
    from bbench.running.experiment import Experiment
    from bbench.running.plan import plan

    for name in plugins or []:
        if load_plugin(name).parser.fidelity is None:
            raise UsageError(f"{name} has no authors' code to be compared with. Choose another --plugin.")
    return plan(
        Experiment().overridden(key_values(settings), plugins=plugins, corpora=[corpus], engine="native")
    )


def fidelity(
    plugin: Annotated[
        list[str] | None, Option(metavar="NAME", help="A parser; repeatable. Default: the paper's three.")
    ] = None,
    corpus: Annotated[
        str | None, Option(metavar="SPEC", help="Check a sample of this corpus, not the built-in cases.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Check with this option, not the built-in cases."),
    ] = None,
    level: Annotated[
        list[int] | None,
        Option(min=1, max=3, metavar="N", help="1 one step, 2 training, 3 distribution. Default: all."),
    ] = None,
    seeds: Annotated[
        int, Option(min=10, max=MOST_SEEDS, metavar="N", help="Seeds of each engine at level 3.")
    ] = 40,
    as_json: JsonFlag = False,
) -> None:
    """Compare the native parsers with their authors' code, and exit with 1 on a mismatch.

    It needs the authors' repositories, as the upstream engine does, and runs on one core of the CPU.
    """
    cells = _plan(plugin, corpus or "ngram:L=20,M=8", settings or [])

    import torch

    from bbench.cli.terminal import fidelity as shown
    from bbench.cli.terminal.console import print_json, say
    from bbench.fidelity import suite
    from bbench.fidelity.replay import Authors
    from bbench.plugin.registry import load_plugin
    from bbench.upstream.checkout import checkout

    torch.set_num_threads(1)
    work = []  # everything that can be refused is refused before any training
    for cell in cells:
        parser = load_plugin(cell.plugin).parser
        named = corpus or settings
        cases = (
            suite.corpus_cases(parser, cell.corpus, cell.options) if named else suite.default_cases(parser)
        )
        assert parser.upstream
        authors = Authors(parser, suite.counterpart_of(parser), checkout(parser.upstream, say))
        work.append((authors, parser.upstream.commit, [x for x in cases if not level or x.level in level]))

    everything, parsers = [], []
    for authors, commit, cases in work:
        name = authors.parser.name
        outcomes: list[suite.Comparison] = []
        for number, case in enumerate(cases, 1):
            say(f"{name} {number}/{len(cases)}: level {case.level}, {case.name}", "dim")
            outcomes += suite.compare(authors, case, seeds)
        if not as_json:
            shown.print_parser(f"{name} against its authors' commit {commit[:12]}", outcomes, seeds)
        parsers.append({"plugin": name, "commit": commit, "comparisons": list(map(shown.as_data, outcomes))})
        everything += outcomes
    passed = all(outcome.passed for outcome in everything)
    if as_json:
        print_json({"passed": passed, "torch": torch.__version__, "seeds": seeds, "parsers": parsers})
    else:
        shown.print_verdict(everything)
    if not passed:
        raise typer.Exit(1)
