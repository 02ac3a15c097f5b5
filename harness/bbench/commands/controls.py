"""`bbench probe`, `bbench bottleneck` and `bbench compress`"""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from bbench.commands import Device, JsonFlag, key_values
from bbench.controls import DEFAULT_ENCODER
from bbench.errors import BbenchError, UsageError

if TYPE_CHECKING:
    from bbench.controls.jobs import Cell, Settings
    from bbench.controls.records import Trial
    from bbench.controls.study import Study

_MOST_JOBS = 8  # by default; each takes some hundreds of MB
_NO_LIMIT = ("all", "none")


def _several(metavar: str, meaning: str) -> Any:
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
Layers = Annotated[Values, _several("N", "Layer 0 is context-free. Default: a model's middle one.")]
EncoderSettings = Annotated[
    Values, Option("--set", metavar="KEY=VALUE", help="An option of the encoder, such as a parser's epochs.")
]
Seeds = Annotated[str, Option(metavar="N|A-B", help="3 is seeds 0 to 2; 3-3 is seed 3.")]
DeviceFlag = Annotated[Device, Option(help="Where to compute.")]
Jobs = Annotated[
    int | None,
    Option(min=1, max=1024, metavar="N", help=f"Worker processes. Default: the cores, up to {_MOST_JOBS}."),
]
Out = Annotated[Path, Option(metavar="DIR", help="The results folder.")]


def _split(values: Iterable[str] | None) -> list[str]:
    """A flag may be repeated, or list its values between commas."""
    return list(dict.fromkeys(part.strip() for value in values or () for part in value.split(",")))


def _axes(**flags: Values) -> dict[str, list[str | None]]:
    from bbench.controls.study import refuse_too_many

    axes = {
        key: [
            None if value in _NO_LIMIT and key in ("sentences", "steps") else value
            for value in _split(values)
        ]
        for key, values in flags.items()
        if values
    }
    refuse_too_many(prod(map(len, axes.values())))
    return axes


def _study(
    files: tuple[list[Path], Path | None, Path],
    encoder: tuple[str, Values, Values],
    settings: Sequence["Settings"],
    seeds: str,
    device: Device,
    jobs: int | None,
    out: Path,
) -> "Study":
    from bbench.controls.splits import Splits
    from bbench.controls.study import Study
    from bbench.experiment import Experiment
    from bbench.schedule import Resources
    from bbench.validation import validated

    name, layers, options = encoder
    for layer in _split(layers):
        if not (layer.isdecimal() and len(layer) < 9):
            raise UsageError(f"--layer takes whole numbers from 0, not {layer!r:.40}.")
    numbers = list(dict.fromkeys(map(int, _split(layers))))
    chosen = validated(Experiment, {"seeds": seeds}, "setting").seeds
    resources = Resources(device.value, jobs or min(Resources(device.value).workers, _MOST_JOBS))
    return Study(
        Splits.read(*files), name, key_values(options or []), numbers, settings, chosen, resources, out
    )


def _run(
    study: "Study", as_json: bool, needs: Callable[["Cell", int], bool] = lambda *_: False
) -> list["Trial"]:
    from bbench.controls.output import show, stored_trials
    from bbench.terminal.console import counted, say, warn

    try:
        trials, failed = study.run(needs)
    except KeyboardInterrupt:
        warn("Interrupted. The finished trials are saved; the same command does the rest.")
        raise typer.Exit(130) from None
    say("")
    show(trials, "json" if as_json else "terminal")
    if trials:
        from bbench.controls.page import write_controls_page

        say(f"\nFigures: {write_controls_page(stored_trials(study.root), study.root)}")
    if failed:
        raise BbenchError(
            f"{counted(failed, 'trial')} failed, and the table leaves them out. Repeat the command to retry."
        )
    return trials


def probe(
    train: Train,
    test: Test,
    dev: Dev = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    layer: Layers = None,
    options: EncoderSettings = None,
    task: Annotated[
        Values, _several("upos|xpos|edges", "Parts of speech, or dependency edges. Default: upos.")
    ] = None,
    probe: Annotated[
        Values, _several("linear|bilinear|mlp1|mlp2", "Default: linear, or bilinear for edges, and mlp1.")
    ] = None,
    size: Annotated[
        Values, _several("N", "The rank, or the hidden size. Default: 10,45,200; for edges 10,50.")
    ] = None,
    dropout: Annotated[Values, _several("RATE", "Default: 0.")] = None,
    weight_decay: Annotated[Values, _several("X", "Default: 0.")] = None,
    sentences: Annotated[Values, _several("N|all", "Training sentences. Default: all.")] = None,
    steps: Annotated[Values, _several("N|none", "The most optimiser steps. Default: none.")] = None,
    epochs: Annotated[int, Option(metavar="N", help="The most epochs.")] = 40,
    seeds: Seeds = "3",
    device: DeviceFlag = Device.cpu,
    jobs: Jobs = None,
    out: Out = Path("results/probe"),
    as_json: JsonFlag = False,
) -> None:
    """Measure how selective probes of word vectors are, with control tasks.

    Every combination of the values given is run. Repeating a command resumes it.
    """
    from bbench.controls.probe.settings import grid

    axes = _axes(
        size=size,
        dropout=dropout,
        weight_decay=weight_decay,
        sentences=sentences,
        steps=steps,
        epochs=[str(epochs)],
    )
    settings = grid(
        _split(task) or ["edges" if _split(probe) == ["bilinear"] else "upos"], _split(probe), axes
    )
    _run(_study((train, dev, test), (encoder, layer, options), settings, seeds, device, jobs, out), as_json)


def bottleneck(
    train: Train,
    test: Test,
    dev: Dev = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    layer: Layers = None,
    options: EncoderSettings = None,
    method: Annotated[
        Values,
        _several("NAME", "continuous or discrete, or a baseline: mlp, pca, raw, gold. Default: all six."),
    ] = None,
    beta: Annotated[
        Values, _several("X", "The price of information. Default: 0.001; for discrete 0.03.")
    ] = None,
    gamma: Annotated[
        Values, _several("X", "The price of what context adds. Default: the same as --beta.")
    ] = None,
    size: Annotated[
        Values, _several("N", "Dimensions, or discrete tags. Default: 256; for discrete 128.")
    ] = None,
    samples: Annotated[Values, _several("N", "Tags drawn for each word in training. Default: 5.")] = None,
    epochs: Annotated[int, Option(metavar="N", help="The most epochs.")] = 50,
    max_length: Annotated[int, Option(metavar="N", help="Longer sentences are only tested on.")] = 29,
    seeds: Seeds = "1",
    save: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the one compressor asked for here, for `bbench compress`."),
    ] = None,
    device: DeviceFlag = Device.cpu,
    jobs: Jobs = None,
    out: Out = Path("results/bottleneck"),
    as_json: JsonFlag = False,
) -> None:
    """Compress word vectors to tags that keep their syntax, by the information bottleneck.

    Several values of --beta draw the trade-off curve. Repeating a command resumes it.
    """
    from bbench.controls.bottleneck.settings import METHODS, grid

    axes = _axes(
        beta=beta, gamma=gamma, size=size, samples=samples, epochs=[str(epochs)], max_length=[str(max_length)]
    )
    settings = grid(_split(method) or (["continuous"] if save else METHODS), axes)
    study = _study((train, dev, test), (encoder, layer, options), settings, seeds, device, jobs, out)
    if save is None:
        _run(study, as_json)
        return
    from bbench.controls.bottleneck import saving
    from bbench.terminal.console import say

    [trial] = _run(study, as_json, saving.preparing(study, save))
    saving.copy_out(out, trial, save)
    say(f"Saved the compressor as {save}")


def compress(
    compressor: Annotated[Path, Argument(metavar="COMPRESSOR", help="From `bbench bottleneck --save`.")],
    file: Annotated[
        Path, Argument(metavar="FILE", help="A sentence a line, with spaces between words; or CoNLL-U.")
    ],
    encoder: Annotated[
        str | None, Option(metavar="NAME", help="Where its encoder is now, if that is a file or has moved.")
    ] = None,
    form: Annotated[
        str | None, Option("--format", metavar="text|conllu", help="How to read FILE. Default: by its look.")
    ] = None,
    sample: Annotated[
        int | None, Option(min=0, metavar="SEED", help="Draw each tag at random. Default: the likeliest one.")
    ] = None,
    device: DeviceFlag = Device.cpu,
) -> None:
    """Apply a saved compressor to new text, and print each sentence's words and tags as a line of JSON."""
    import json

    from bbench.controls.bottleneck.applying import compressed

    for words, tags in compressed(compressor, file, form, encoder, device.value, sample):
        print(json.dumps({"words": words, "tags": tags}, ensure_ascii=False))
