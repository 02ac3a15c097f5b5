"""The flags and the steps that `bbench probe` and `bbench bottleneck` share."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from bbench.cli.commands import key_values
from bbench.errors import BbenchError, UsageError

if TYPE_CHECKING:
    from bbench.probing.jobs import Settings, TrialCell
    from bbench.probing.records import Trial
    from bbench.probing.study import Study

_MOST_JOBS = 8  # by default; each takes some hundreds of MB
_NO_LIMIT = ("all", "none")


def several(metavar: str, meaning: str) -> Any:
    return Option(metavar=f"{metavar},...", help=meaning)


Values = list[str] | None
Train = Annotated[list[Path], Option(metavar="FILE", help="CoNLL-U to train on; repeatable.")]
Test = Annotated[Path, Option(metavar="FILE", help="CoNLL-U to score on.")]
Dev = Annotated[
    Path | None,
    Option(metavar="FILE", help="For early stopping. Default: a tenth of the training sentences."),
]
EncoderName = Annotated[
    str,
    Option(metavar="NAME", help="A Hugging Face model or folder, proj0[:MODEL], a parser, or a .py file."),
]
Layers = Annotated[Values, several("N", "Layer 0 is context-free. Default: a model's middle one.")]
EncoderSettings = Annotated[
    Values, Option("--set", metavar="KEY=VALUE", help="An option of the encoder, such as a parser's epochs.")
]
Seeds = Annotated[str, Option(metavar="N|A-B", help="3 is seeds 0 to 2; 3-3 is seed 3.")]
Jobs = Annotated[
    int | None,
    Option(min=1, max=1024, metavar="N", help=f"Worker processes. Default: the cores, up to {_MOST_JOBS}."),
]
Out = Annotated[Path, Option(metavar="DIR", help="The results folder.")]


def split_values(values: Iterable[str] | None) -> list[str]:
    """A flag may be repeated, or list its values between commas."""
    return list(dict.fromkeys(part.strip() for value in values or () for part in value.split(",")))


def axes_of(**flags: Values) -> dict[str, list[str | None]]:
    from bbench.probing.study import refuse_too_many

    axes = {
        key: [
            None if value in _NO_LIMIT and key in ("sentences", "steps") else value
            for value in split_values(values)
        ]
        for key, values in flags.items()
        if values
    }
    refuse_too_many(prod(map(len, axes.values())))
    return axes


def study_of(
    files: tuple[list[Path], Path | None, Path],
    encoder: tuple[str, Values, Values],
    settings: Sequence["Settings"],
    seeds: str,
    device: str,
    jobs: int | None,
    out: Path,
) -> "Study":
    from bbench.cli.terminal.progress import Terminal
    from bbench.probing.splits import Splits
    from bbench.probing.study import Study
    from bbench.running.experiment import Experiment
    from bbench.running.schedule import Resources
    from bbench.util.validation import validated

    name, layers, options = encoder
    for layer in split_values(layers):
        if not (layer.isdecimal() and len(layer) < 9):
            raise UsageError(f"--layer takes whole numbers from 0, not {layer!r:.40}.")
    numbers = list(dict.fromkeys(map(int, split_values(layers))))
    chosen = validated(Experiment, {"seeds": seeds}, "setting").seeds
    if not isinstance(chosen, range):
        raise UsageError("--seeds auto is for `bbench run`. Give a count such as 3, or a range such as 0-2.")
    resources = Resources(device, jobs or min(Resources(device).workers, _MOST_JOBS))
    return Study(
        Splits.read(*files),
        name,
        key_values(options or []),
        numbers,
        settings,
        chosen,
        resources,
        out,
        Terminal(),
    )


def run_study(
    study: "Study",
    as_json: bool,
    needs: Callable[["TrialCell", int], bool] = lambda *_: False,
    keep: Callable[["Trial"], None] = lambda trial: None,
) -> None:
    """`keep` gets each trial before anything is printed, so that a closed pipe loses nothing."""
    from bbench.cli.terminal.console import say, warn
    from bbench.cli.terminal.trials import show, stored_trials
    from bbench.util.wording import counted

    try:
        trials, failed = study.run(needs)
    except KeyboardInterrupt:
        warn("Interrupted. The finished trials are saved; the same command does the rest.")
        raise typer.Exit(130) from None
    for trial in trials:
        keep(trial)
    say("")
    show(trials, "json" if as_json else "terminal")
    if trials:
        from bbench.probing.page import write_trials_page

        say(f"\nFigures: {write_trials_page(stored_trials(study.root), study.root, say)}")
    if failed:
        raise BbenchError(
            f"{counted(failed, 'trial')} failed, and the table leaves them out. Repeat the command to retry."
        )
