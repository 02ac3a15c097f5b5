"""Training one batch of seeds through a plugin's own hooks: the native engine."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

import numpy as np

from bbench.errors import RunError
from bbench.plugin.calling import Hooks
from bbench.plugin.parser import Checkpoint, Run
from bbench.plugin.registry import Plugin
from bbench.running.batch import Batch
from bbench.running.engines.program import train_program
from bbench.running.recorder import Recorder


def _add_epoch(recorders: Sequence[Recorder], checkpoint: Checkpoint) -> list[bool]:
    """Enter one epoch for each seed still training, and say which of them now stop."""
    if checkpoint.loss is None:
        raise RunError("bbench_train yielded no loss for an epoch. Only its first Checkpoint has none.")
    fields = (checkpoint.loss, checkpoint.steps, checkpoint.finished)
    plain = (field.tolist() if hasattr(field, "tolist") else field for field in fields)
    try:
        losses, steps, finished = (np.broadcast_to(field, len(recorders)).tolist() for field in plain)
    except ValueError:
        raise RunError(
            "A Checkpoint's loss, steps and finished are one value, or one for each seed."
        ) from None
    for recorder, loss, count in zip(recorders, losses, steps, strict=True):
        if recorder.open:
            recorder.add_epoch(float(loss), int(count))
    return [recorder.should_stop or ended for recorder, ended in zip(recorders, finished, strict=True)]


def train_native(
    plugin: Plugin, batch: Batch, recorders: Sequence[Recorder], progress: Callable[[float], None]
) -> None:
    """Close every recorder. A seed's trees are taken when it stops, whatever its batch goes on to do."""
    cell, epoch = batch.cell, 0
    cell.refuse_edits()
    if plugin.program:
        [recorder] = recorders
        final = train_program(plugin.program, recorder)
        cell.refuse_edits()
        if recorder.open:
            recorder.finish(final)
        return
    options = plugin.parser.options.model_validate(cell.options)
    runs = [
        Run(seed, options, cell.epochs, batch.device, lambda share: progress(epoch + share))
        for _, seed in batch.runs
    ]
    hooks = Hooks(plugin, [own.corpus_for(seed) for own, seed in batch.runs], runs)

    def parse(model: Any) -> list[Any]:
        trees = hooks.parse(model)
        cell.refuse_edits()
        return trees

    with hooks.seeded("train"), closing(hooks.checkpoints()) as checkpoints:
        checkpoint = next(checkpoints, None)
        if checkpoint is None or checkpoint.loss is not None:
            raise RunError("bbench_train must first yield Checkpoint(model) with the untrained model.")
        clock = time.process_time()
        trees = parse(checkpoint.model)
        for recorder, untrained in zip(recorders, trees, strict=True):
            recorder.begin(untrained)
            recorder.deterministic = plugin.frozen and not hooks.chance

        while training := [recorder for recorder in recorders if recorder.open]:
            following = next(checkpoints, None) if cell.epochs else None
            spent, clock = time.process_time() - clock, time.process_time()
            for recorder in training:
                recorder.cpu_seconds += spent / len(training)
            if following is None:
                stops = [True] * len(recorders)
            else:
                checkpoint, epoch = following, epoch + 1
                stops = _add_epoch(recorders, checkpoint)
                progress(epoch)
            stopping = [at for at, recorder in enumerate(recorders) if recorder.open and stops[at]]
            if stopping and epoch > 0:
                trees = parse(checkpoint.model)
            for at in stopping:
                recorders[at].finish(trees[at])
