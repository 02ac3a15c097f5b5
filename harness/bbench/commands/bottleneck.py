"""`bbench bottleneck` and `bbench compress`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from bbench.commands import Device, JsonFlag
from bbench.commands.study import (
    Dev,
    DeviceFlag,
    EncoderName,
    EncoderSettings,
    Jobs,
    Layers,
    Out,
    Seeds,
    Test,
    Train,
    Values,
    axes_of,
    run_study,
    several,
    split_values,
    study_of,
)
from bbench.controls import DEFAULT_ENCODER


def bottleneck(
    train: Train,
    test: Test,
    dev: Dev = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    layer: Layers = None,
    options: EncoderSettings = None,
    method: Annotated[
        Values,
        several("NAME", "continuous or discrete, or a baseline: mlp, pca, raw, gold. Default: all six."),
    ] = None,
    beta: Annotated[
        Values, several("X", "The price of information. Default: 0.001; for discrete 0.03.")
    ] = None,
    gamma: Annotated[
        Values, several("X", "The price of what context adds. Default: the same as --beta.")
    ] = None,
    size: Annotated[
        Values, several("N", "Dimensions, or discrete tags. Default: 256; for discrete 128.")
    ] = None,
    samples: Annotated[Values, several("N", "Tags drawn for each word in training. Default: 5.")] = None,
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

    axes = axes_of(
        beta=beta, gamma=gamma, size=size, samples=samples, epochs=[str(epochs)], max_length=[str(max_length)]
    )
    settings = grid(split_values(method) or (["continuous"] if save else METHODS), axes)
    study = study_of((train, dev, test), (encoder, layer, options), settings, seeds, device, jobs, out)
    if save is None:
        run_study(study, as_json)
        return
    from bbench.controls.bottleneck import saving
    from bbench.terminal.console import say

    run_study(study, as_json, saving.preparing(study, save), lambda trial: saving.copy_out(out, trial, save))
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
