"""`bbench run`"""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bbench.commands import JsonFlag
from bbench.errors import UsageError

if TYPE_CHECKING:
    from bbench.experiment import Experiment

DEFAULT_OUT = Path("results/local")


class Device(StrEnum):
    cpu = "cpu"
    cuda = "cuda"


def _base_experiment(file: Path | None, preset: str | None, has_corpus: bool) -> "Experiment":
    from bbench.experiment import Experiment

    if file and preset:
        raise UsageError("Give an experiment file or --preset, not both.")
    if file:
        return Experiment.from_file(file)
    return Experiment() if has_corpus and not preset else Experiment.from_preset(preset or "quick")


def _options(settings: list[str]) -> dict[str, str]:
    options: dict[str, str] = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise UsageError(
                f"--set takes KEY=VALUE, not {setting!r}. `bbench plugin list --options` has the keys."
            )
        if options.setdefault(key, value) != value:
            raise UsageError(f"--set gives {key!r} two values. Run the command once for each.")
    return options


def run(
    file: Annotated[
        Path | None, Argument(metavar="[EXPERIMENT.toml]", help="Flags override this file.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="quick|figures|paper", help="A built-in experiment.")
    ] = None,
    plugin: Annotated[
        list[str] | None, Option(metavar="NAME", help="A parser; repeatable. Default: the paper's three.")
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Such as ngram:L=20,M=8 or palindrome:L=5,M=2; repeatable."),
    ] = None,
    seeds: Annotated[str | None, Option(metavar="N|A-B", help="30 is seeds 0 to 29; 3-3 is seed 3.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="The most epochs; 0 parses untrained.")] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="A parser's option; PARSER.KEY sets it for one parser."),
    ] = None,
    engine: Annotated[
        str | None, Option(metavar="native|upstream|docker", help="Default: BBENCH_ENGINE, or native.")
    ] = None,
    device: Annotated[Device, Option(help="Where to train.")] = Device.cpu,
    jobs: Annotated[
        int | None, Option(min=1, metavar="N", help="Worker processes. Default: the cores.")
    ] = None,
    timeout: Annotated[
        float | None, Option(min=0.001, metavar="SECONDS", help="Fail a run that takes longer.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The results folder.")] = DEFAULT_OUT,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run and what is done.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train parsers over many seeds, and say which way they lean.

    With no corpus, preset or experiment file it uses the quick preset. Otherwise the defaults are the
    paper's: 30 seeds and 30 epochs. Repeating a command resumes it.
    """
    from bbench.commands.results import show_summary
    from bbench.plan import plan
    from bbench.runner import Resources, batches, run_batches, standing
    from bbench.store import Store
    from bbench.terminal.console import counted, say, warn, warn_damaged
    from bbench.terminal.dry_run import print_dry_run
    from bbench.terminal.progress import showing_progress

    experiment = _base_experiment(file, preset, bool(corpus)).overridden(
        _options(settings or []), plugins=plugin, corpora=corpus, seeds=seeds, epochs=epochs, engine=engine
    )
    cells = plan(experiment)
    if not (file or preset or corpus):
        full = [
            "bbench",
            "run",
            "--preset",
            "paper",
            *(f"--plugin {shlex.quote(name)}" for name in plugin or []),
        ]
        say(f"Using the quick preset, a first look. For the full protocol:\n  {' '.join(full)}")
    store = Store(out, warn_damaged)
    standings = [standing(cell, experiment.seeds, store) for cell in cells]
    if dry_run:
        print_dry_run(standings, as_json)
        return

    records = [record for standing in standings for record in standing.done]
    missing = sum(len(standing.missing) for standing in standings)
    say(f"{counted(missing, 'run')} to do and {len(records):,} already done, in {out}")
    if missing:
        resources = Resources(device.value, jobs, timeout)
        work = batches(standings, store, resources, say)
        store.check_writable()
        try:
            with showing_progress(missing) as watch:
                records += run_batches(work, store, resources.workers, watch)
        except KeyboardInterrupt:
            warn("Interrupted. The finished runs are saved; the same command does the rest.")
            raise typer.Exit(130) from None
    say("")
    show_summary(records, as_json)
    if any(record.status == "failed" for record in records):
        warn(f"Some runs failed. `bbench export {shlex.quote(str(out))}` has their errors in full.")
        raise typer.Exit(1)
