"""`bbench fidelity`"""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from bbench.cli.commands import JsonFlag, Size, key_values
from bbench.errors import UsageError, unknown

if TYPE_CHECKING:
    from bbench.running.cell import Cell

MOST_SEEDS = 1000
DEVICES = ("cpu", "cuda")


def _plan(plugins: list[str] | None, corpus: str, settings: list[str], size: str | None) -> "list[Cell]":
    from bbench.plugin.registry import load_plugin
    from bbench.running.experiment import Experiment
    from bbench.running.grid import cells_of

    for name in plugins or []:
        if load_plugin(name).parser.fidelity is None:
            raise UsageError(f"{name} has no authors' code to be compared with. Choose another --plugin.")
    wanted = Experiment(engine="native")
    return cells_of(wanted.overridden(key_values(settings), plugins=plugins, corpora=[corpus], size=size))


def _comparable() -> list[str]:
    from bbench.plugin.registry import Plugin, installed_plugins

    return [
        name for name, own in installed_plugins().items() if isinstance(own, Plugin) and own.parser.fidelity
    ]


def _check_recorded(device: str, unrecorded: bool) -> None:
    if device not in DEVICES:
        raise unknown("device", device, DEVICES)
    if unrecorded:
        raise UsageError(
            "Only the built-in cases of levels 1 and 2 have recorded numbers, so --device cannot go with "
            "--corpus, --set, --size or --level 3. Leave it out to run the authors' code."
        )
    if device == "cuda":
        from bbench.util.gpu import make_repeatable, require_gpu

        make_repeatable()  # as in a run
        require_gpu()


def fidelity(
    plugin: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="A parser; repeatable. Default: diora, prpn, urnng; with --device, all."),
    ] = None,
    corpus: Annotated[
        str | None, Option(metavar="SPEC", help="Check a sample of this corpus, not the built-in cases.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Check with this option, not the built-in cases."),
    ] = None,
    size: Size = None,
    level: Annotated[
        list[int] | None,
        Option(min=1, max=3, metavar="N", help="1 one step, 2 training, 3 distribution. Default: all."),
    ] = None,
    seeds: Annotated[
        int, Option(min=10, max=MOST_SEEDS, metavar="N", help="Seeds of each engine at level 3.")
    ] = 40,
    device: Annotated[
        str | None,
        Option(
            metavar="cpu|cuda", help="Hold this device to the authors' recorded numbers, with no checkout."
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Compare the native parsers with their authors' code, and exit with 1 on a mismatch.

    Without --device it needs their repositories, as the upstream engine does, and runs on one CPU core.
    """
    named = bool(corpus or settings or size == "published")
    if device is not None:
        _check_recorded(device, named or 3 in (level or ()))
        plugin = plugin or _comparable()
    cells = _plan(plugin, corpus or "ngram:L=20,M=8", settings or [], size)

    import torch

    from bbench.cli.terminal import fidelity as shown
    from bbench.cli.terminal.console import print_json, say
    from bbench.fidelity import recording, suite
    from bbench.fidelity.replay import Authors
    from bbench.plugin.registry import load_plugin
    from bbench.upstream.checkout import checkout

    torch.set_num_threads(1)
    work = []  # everything that can be refused is refused before any training
    for cell in cells:
        parser = load_plugin(cell.plugin).parser
        cases = (
            suite.corpus_cases(parser, cell.corpus, cell.options) if named else suite.default_cases(parser)
        )
        assert parser.upstream
        cases = [case for case in cases if case.level in (level or ((1, 2) if device else (1, 2, 3)))]
        if device:
            recording.recorded(parser, cases[0])
            compare = partial(recording.compare_recorded, parser, device=device)
        else:
            authors = Authors(parser, suite.counterpart_of(parser), checkout(parser.upstream, say))
            compare = partial(suite.compare, authors, seeds=seeds)
        work.append((parser.name, compare, parser.upstream.commit, cases))

    everything, parsers = [], []
    for name, compare, commit, cases in work:
        outcomes: list[suite.Comparison] = []
        for number, case in enumerate(cases, 1):
            say(f"{name} {number}/{len(cases)}: level {case.level}, {case.name}", "dim")
            outcomes += compare(case)
        if not as_json:
            against = f"on {device} against the recorded numbers of" if device else "against"
            shown.print_parser(f"{name} {against} its authors' commit {commit[:12]}", outcomes, seeds)
        parsers.append({"plugin": name, "commit": commit, "comparisons": list(map(shown.as_data, outcomes))})
        everything += outcomes
    passed = all(outcome.passed for outcome in everything)
    if as_json:
        facts = {"passed": passed, "torch": torch.__version__, "device": device, "seeds": seeds}
        print_json(facts | {"parsers": parsers})
    else:
        shown.print_verdict(everything)
    if not passed:
        raise typer.Exit(1)
