"""`bbench run`"""

import shlex
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from bbench.commands import Device, JsonFlag, key_values
from bbench.errors import BbenchError, UsageError

if TYPE_CHECKING:
    from bbench.experiment import Experiment
    from bbench.records import Record
    from bbench.schedule import Resources, Standing
    from bbench.slurm import SlurmSettings
    from bbench.store import Store

DEFAULT_OUT = Path("results/local")


class Executor(StrEnum):
    local = "local"
    slurm = "slurm"


def _base_experiment(file: Path | None, preset: str | None, has_corpus: bool) -> "Experiment":
    from bbench.experiment import Experiment

    if file and preset:
        raise UsageError("Give an experiment file or --preset, not both.")
    if file:
        return Experiment.from_file(file)
    return Experiment() if has_corpus and not preset else Experiment.from_preset(preset or "quick")


def _slurm_settings(executor: Executor, settings: list[str]) -> "SlurmSettings | None":
    from bbench.slurm import SlurmSettings
    from bbench.validation import validated

    if executor is Executor.slurm:
        return validated(SlurmSettings, key_values(settings, "--slurm"), "Slurm setting")
    if settings:
        raise UsageError("--slurm settings need --executor slurm.")
    return None


def _run_missing(
    standings: list["Standing"], store: "Store", resources: "Resources", slurm: "SlurmSettings | None"
) -> list["Record"]:
    from bbench.runner import equipped, run_batches
    from bbench.schedule import deal
    from bbench.slurm import run_on_slurm
    from bbench.terminal.console import say
    from bbench.terminal.progress import showing_progress

    work = deal(standings, store.root, resources)
    if slurm:
        store.check_writable()
        run_on_slurm(work, slurm, resources.workers, say)
        stored = [(each.missing, store.cell_records(each.cell.plugin, each.cell.id)) for each in standings]
        return [records[seed] for seeds, records in stored for seed in seeds if seed in records]
    work = equipped(work, say)
    store.check_writable()
    with showing_progress(sum(len(batch.runs) for batch in work)) as watch:
        return run_batches(work, store, resources.workers, watch)


def run(
    file: Annotated[
        Path | None, Argument(metavar="[EXPERIMENT.toml]", help="Flags override this file.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="quick|figures|paper", help="A built-in experiment.")
    ] = None,
    plugin: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="An installed parser, or a .py or .toml file; repeatable. Default: the paper's three.",
        ),
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Such as ngram:L=20,M=8, palindrome:L=5,M=2 or mirror:FILE; repeatable."),
    ] = None,
    seeds: Annotated[str | None, Option(metavar="N|A-B", help="30 is seeds 0 to 29; 3-3 is seed 3.")] = None,
    epochs: Annotated[int | None, Option(metavar="N", help="The most epochs; 0 parses untrained.")] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="An option from `plugin list --options`; PARSER.KEY sets it for one parser.",
        ),
    ] = None,
    engine: Annotated[
        str | None, Option(metavar="native|upstream|docker", help="Default: BBENCH_ENGINE, or native.")
    ] = None,
    device: Annotated[Device, Option(help="Where to train.")] = Device.cpu,
    jobs: Annotated[
        int | None, Option(min=1, max=1024, metavar="N", help="Worker processes. Default: the cores.")
    ] = None,
    memory: Annotated[
        float | None,
        Option(min=0.001, metavar="GB", help="For each batch of seeds. Default: 1; 16 on a GPU."),
    ] = None,
    timeout: Annotated[
        float | None,
        Option(min=0.001, metavar="SECONDS", help="Fail a run that takes longer, start-up included."),
    ] = None,
    part: Annotated[str | None, Option("--shard", metavar="I/N", help="Do only part I of N.")] = None,
    executor: Annotated[Executor, Option(help="This machine, or a cluster.")] = Executor.local,
    slurm: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Such as partition=gpu, minutes=60 or gpus=1.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The results folder.")] = DEFAULT_OUT,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run, and for how long.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train parsers over many seeds, and say which way they lean.

    With no corpus, preset or experiment file it uses the quick preset. Otherwise the defaults are the
    paper's: 30 seeds and 30 epochs. Repeating a command resumes it.
    """
    from bbench.commands.results import show_summary
    from bbench.plan import plan
    from bbench.schedule import Resources, shard, standing
    from bbench.slurm import log_folder
    from bbench.store import Store
    from bbench.terminal.console import counted, say, warn, warn_damaged
    from bbench.terminal.dry_run import print_dry_run

    experiment = _base_experiment(file, preset, bool(corpus)).overridden(
        key_values(settings or []), plugins=plugin, corpora=corpus, seeds=seeds, epochs=epochs, engine=engine
    )
    cluster = _slurm_settings(executor, slurm or [])
    resources = Resources(device.value, jobs or (1 if cluster else None), timeout, memory)
    cells, store = plan(experiment), Store(out, warn_damaged)
    wanted = shard(cells, experiment.seeds, "1/1" if part is None else part)
    if not (file or preset or corpus):
        plugins = [word for name in plugin or [] for word in ("--plugin", name)]
        full = shlex.join(["bbench", "run", "--preset", "paper", *plugins])
        say(f"Using the quick preset, a first look. For the full protocol:\n  {full}")
    standings = [standing(cell, own, store) for cell, own in zip(cells, wanted, strict=True)]
    if dry_run:
        print_dry_run(standings, resources, as_json)
        return

    records = [record for each in standings for record in each.done]
    missing = sum(len(each.missing) for each in standings)
    say(f"{counted(missing, 'run')} to do and {len(records):,} already done, in {out}")
    try:
        records += _run_missing(standings, store, resources, cluster) if missing else []
    except KeyboardInterrupt:
        warn("Interrupted. The finished runs are saved; the same command does the rest.")
        raise typer.Exit(130) from None
    say("")
    if records or as_json:
        show_summary(records, as_json)
    if part is not None:
        warn(f"That is shard {part} alone. Copy the shards into one folder, and run `bbench summary` on it.")
    if lost := sum(map(len, wanted)) - len(records):
        raise BbenchError(
            f"{counted(lost, 'run')} did not finish, because a job failed, was cancelled or ran out of time. "
            f"The logs are in {log_folder(out)}. The same command fills the gaps."
        )
    if any(record.status == "failed" for record in records):
        warn(f"Some runs failed. `bbench export {shlex.quote(str(out))}` has their errors in full.")
        raise typer.Exit(1)
