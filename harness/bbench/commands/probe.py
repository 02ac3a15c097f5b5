"""`bbench probe`"""

from pathlib import Path
from typing import Annotated

from typer import Option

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


def probe(
    train: Train,
    test: Test,
    dev: Dev = None,
    encoder: EncoderName = DEFAULT_ENCODER,
    layer: Layers = None,
    options: EncoderSettings = None,
    task: Annotated[
        Values, several("upos|xpos|edges", "Parts of speech, or dependency edges. Default: upos.")
    ] = None,
    probe: Annotated[
        Values, several("linear|bilinear|mlp1|mlp2", "Default: linear, or bilinear for edges, and mlp1.")
    ] = None,
    size: Annotated[
        Values, several("N", "The rank, or the hidden size. Default: 10,45,200; for edges 10,50.")
    ] = None,
    dropout: Annotated[Values, several("RATE", "Default: 0.")] = None,
    weight_decay: Annotated[Values, several("X", "Default: 0.")] = None,
    sentences: Annotated[Values, several("N|all", "Training sentences. Default: all.")] = None,
    steps: Annotated[Values, several("N|none", "The most optimiser steps. Default: none.")] = None,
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

    axes = axes_of(
        size=size,
        dropout=dropout,
        weight_decay=weight_decay,
        sentences=sentences,
        steps=steps,
        epochs=[str(epochs)],
    )
    settings = grid(
        split_values(task) or ["edges" if split_values(probe) == ["bilinear"] else "upos"],
        split_values(probe),
        axes,
    )
    run_study(
        study_of((train, dev, test), (encoder, layer, options), settings, seeds, device, jobs, out), as_json
    )
