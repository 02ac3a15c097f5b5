"""`bbench run`"""

import re
import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import bbench
from bbench.cli.commands import Device, Expect, FullFlag, JsonFlag, Resume, Size, key_values
from bbench.errors import UsageError

DEFAULT_OUT = Path("results/local")


def run(
    file: Annotated[
        Path | None, Argument(metavar="[EXPERIMENT.toml]", help="Flags override this file.")
    ] = None,
    preset: Annotated[
        str | None, Option(metavar="quick|audit|figures|paper", help="A built-in experiment.")
    ] = None,
    plugin: Annotated[
        list[str] | None,
        Option(
            metavar="NAME|FILE",
            help="An installed parser, or a .py or .toml file; repeatable. Default: diora, prpn and urnng.",
        ),
    ] = None,
    corpus: Annotated[
        list[str] | None,
        Option(metavar="SPEC", help="Such as ngram:L=20,M=8, grammar or mirror:FILE; repeatable."),
    ] = None,
    seeds: Annotated[
        str | None,
        Option(
            metavar="N|A-B|auto",
            help="30 is seeds 0 to 29; 3-3 is seed 3. "
            "auto adds seeds until a verdict, up to 200, or N with auto:N.",
        ),
    ] = None,
    twin: Annotated[
        bool, Option("--twin", help="Also run each corpus reversed, to tell its lean from the parser's.")
    ] = False,
    track: Annotated[bool, Option("--track", help="Also record the lean after every epoch.")] = False,
    explain: Annotated[
        bool, Option("--explain", help="Also run what shows where a lean comes from, with 100 seeds.")
    ] = False,
    keep_models: Annotated[
        bool, Option("--keep-models", help="Store the weights, for `bbench parse`.")
    ] = False,
    epochs: Annotated[int | None, Option(metavar="N", help="The most epochs; 0 parses untrained.")] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="An option from `plugin list --options`; PARSER.KEY sets it for one parser.",
        ),
    ] = None,
    size: Size = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=A,B,...", help="Run each value of an option; repeatable.")
    ] = None,
    engine: Annotated[
        str | None,
        Option(
            metavar="native|upstream|docker", help="Default: BBENCH_ENGINE, or native if the parser has it."
        ),
    ] = None,
    device: Device = "cpu",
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
    executor: Annotated[Literal["local", "slurm"], Option(help="This machine, or a cluster.")] = "local",
    slurm: Annotated[
        list[str] | None, Option(metavar="KEY=VALUE", help="Such as partition=gpu, minutes=60 or gpus=1.")
    ] = None,
    out: Annotated[Path, Option(metavar="DIR", help="The results folder.")] = DEFAULT_OUT,
    resume: Resume = False,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would run, and for how long.")] = False,
    expect: Expect = None,
    full: FullFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Train parsers over many seeds, and say which way they lean.

    With no corpus, preset or experiment file it uses the quick preset. Otherwise the defaults are the
    paper's: 30 seeds and 30 epochs. Stored runs are reused for a built-in parser, and for your own only
    with --resume.
    """
    from bbench.cli.commands.results import insist, show
    from bbench.cli.terminal.console import say, warn
    from bbench.cli.terminal.dry_run import print_dry_run
    from bbench.cli.terminal.progress import Terminal

    if slurm and executor == "local":
        raise UsageError("--slurm settings need --executor slurm.")
    if not (file or preset or corpus):
        preset, plugins = "quick", [word for name in plugin or [] for word in ("--plugin", name)]
        protocol = shlex.join(["bbench", "run", "--preset", "paper", *plugins])
        say(f"Using the quick preset, a first look. For the full protocol:\n  {protocol}")
    try:
        results = bbench.run(
            corpus or (),
            plugins=plugin or (),
            seeds=seeds,
            epochs=epochs,
            options=key_values(settings or []),
            sweep={key: re.split(r"\s*,\s*", own) for key, own in key_values(sweep or [], "--sweep").items()},
            size=size,
            engine=engine,
            twin=twin or None,
            track=track or None,
            keep_models=keep_models or None,
            experiment=file,
            preset=preset,
            device=device,
            jobs=jobs,
            memory=memory,
            timeout=timeout,
            shard="1/1" if part is None else part,
            slurm=key_values(slurm or [], "--slurm") if executor == "slurm" else None,
            out=out,
            dry_run=dry_run,
            explain=explain or None,
            expect=expect,
            resume=resume or None,
            listener=Terminal(),
        )
    except KeyboardInterrupt:
        warn(
            "Interrupted. The finished runs are saved. Unless the plugin has changed, --resume does the rest."
        )
        raise typer.Exit(130) from None
    if results.forecast:
        print_dry_run(results.forecast, as_json)
        return
    say("")
    show(results, as_json, full=full)
    if explain and not as_json:
        print("\n" + bbench.render(results.tables("explain"), "terminal"), end="")
    if part is not None:
        warn(f"That is shard {part} alone. Copy the shards into one folder, and run `bbench summary` on it.")
    insist(results, expect)
    if results.failed or results.unfinished:
        raise typer.Exit(1)
