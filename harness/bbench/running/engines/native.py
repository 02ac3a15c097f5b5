"""Training one batch of seeds through a plugin's own hooks: the native engine."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, nullcontext
from typing import Any

import numpy as np

from bbench.corpora.corpus import Sentence
from bbench.errors import RunError
from bbench.plugin.calling import Hooks
from bbench.plugin.output import trees_for
from bbench.plugin.parser import Checkpoint, Run
from bbench.plugin.registry import Plugin
from bbench.results.models import MODEL, KeptModel, save_model, witnesses
from bbench.results.store import Store
from bbench.running.batch import Batch
from bbench.running.engines.program import train_program
from bbench.running.identity import refuse_edits
from bbench.running.recorder import Recorder
from bbench.trees.forest import Forest
from bbench.util.digests import digest


def epoch_of(checkpoint: Checkpoint, seeds: int) -> list[tuple[float, int, bool]]:
    """Each seed's loss and steps, and whether its own schedule has ended."""
    if checkpoint.loss is None:
        raise RunError("bbench_train yielded no loss for an epoch. Only its first Checkpoint has none.")
    fields = (checkpoint.loss, checkpoint.steps, checkpoint.finished)
    plain = (field.tolist() if hasattr(field, "tolist") else field for field in fields)
    try:
        losses, steps, finished = (np.broadcast_to(field, seeds).tolist() for field in plain)
    except ValueError:
        raise RunError(
            "A Checkpoint's loss, steps and finished are one value, or one for each seed."
        ) from None
    return list(zip(map(float, losses), map(int, steps), finished, strict=True))


class _Training:
    """One model for each seed of the batch, and the recorders that read their trees off those."""

    def __init__(
        self, plugin: Plugin, batch: Batch, recorders: Sequence[Recorder], progress: Callable[[float], None]
    ) -> None:
        self.plugin, self.batch, self.recorders, self.progress, self.epoch = (
            plugin,
            batch,
            recorders,
            progress,
            0,
        )
        groups = batch.trainings
        self.row = {(cell.id, seed): row for row, group in enumerate(groups) for cell, seed in group}
        self.options = {cell.id: plugin.parser.options.model_validate(cell.options) for cell, _ in batch.runs}
        firsts = [group[0] for group in groups]
        runs = [
            Run(
                seed,
                self.options[cell.id],
                cell.epochs,
                batch.device,
                lambda share: progress(self.epoch + share),
            )
            for cell, seed in firsts
        ]
        self.hooks = Hooks(plugin, [cell.corpus_for(seed) for cell, seed in firsts], runs)
        self.clock = time.process_time()

    def _row(self, recorder: Recorder) -> int:
        return self.row[recorder.cell.id, recorder.seed]

    def _parse(
        self, model: Any, recorders: Sequence[Recorder], sentences: Sequence[Sentence] | None = None
    ) -> dict[Recorder, Any]:
        """One call for each distinct set of options."""
        keys = {own: digest(own.cell.options) for own in recorders}
        variants = {key: self.options[own.cell.id] for own, key in keys.items()}
        trees = {key: self.hooks.parse(model, options, sentences) for key, options in variants.items()}
        return {own: trees[key][self._row(own)] for own, key in keys.items()}

    def _keep(self, model: Any, recorder: Recorder) -> None:
        cell, sentences = recorder.cell, witnesses(recorder.cell.corpus_for(recorder.seed))
        trees = self._parse(model, [recorder], sentences)[recorder]
        if not isinstance(trees, RunError):  # the run then fails by its test trees
            weights = self.hooks.weights(model, self._row(recorder))
            path = Store(self.batch.root).folder(cell.plugin, cell.id) / f"{recorder.seed}{MODEL}"
            save_model(
                path,
                KeptModel(weights, cell.source, Forest.of(trees_for(trees, sentences).trees)),
                cell.corpus,
            )

    def _charge(self, recorders: Sequence[Recorder]) -> None:
        spent, self.clock = time.process_time() - self.clock, time.process_time()
        for recorder in recorders:
            recorder.cpu_seconds += spent / len(recorders)

    def run(self, checkpoints: Iterator[Checkpoint]) -> None:
        """A seed's trees are taken when it stops, whatever its batch goes on to do."""
        checkpoint = next(checkpoints, None)
        if checkpoint is None or checkpoint.loss is not None:
            raise RunError("bbench_train must first yield Checkpoint(model) with the untrained model.")
        self.clock = time.process_time()
        trees = self._parse(checkpoint.model, self.recorders)
        for recorder, untrained in trees.items():
            recorder.begin(untrained)
            recorder.deterministic = self.plugin.frozen and not self.hooks.chance

        while training := [recorder for recorder in self.recorders if recorder.open]:
            following = next(checkpoints, None) if self.batch.cell.epochs else None
            self._charge(training)
            stopping, tracked = training, []
            if following is not None:
                checkpoint, self.epoch = following, self.epoch + 1
                ended = epoch_of(checkpoint, len(self.hooks.runs))
                for recorder in training:
                    recorder.add_epoch(*ended[self._row(recorder)][:2])
                self.progress(self.epoch)
                stopping = [
                    own for own in training if own.open and (own.should_stop or ended[self._row(own)][2])
                ]
                tracked = [own for own in training if own.open and own.cell.track]
            if self.epoch:
                trees = self._parse(checkpoint.model, stopping + tracked)
            for recorder in tracked:
                recorder.track(trees[recorder])
            for recorder in (own for own in stopping if own.cell.keep_model):
                self._keep(checkpoint.model, recorder)
            self._charge(stopping or training)
            _finish(self.plugin, {own: trees[own] for own in stopping})


def _finish(plugin: Plugin, trees: Mapping[Recorder, Any]) -> None:
    for recorder, output in trees.items():
        refuse_edits(recorder.cell)
        recorder.loaded = plugin.imports.hashes() if plugin.imports else None
        if recorder.open:
            recorder.finish(output)


def train_native(
    plugin: Plugin, batch: Batch, recorders: Sequence[Recorder], progress: Callable[[float], None]
) -> None:
    """Close every recorder."""
    refuse_edits(batch.cell)
    if plugin.program:
        _finish(plugin, train_program(plugin.program, recorders))
        return
    with plugin.imports.recording() if plugin.imports else nullcontext():
        training = _Training(plugin, batch, recorders, progress)
        with training.hooks.seeded("train"), closing(training.hooks.checkpoints()) as checkpoints:
            training.run(checkpoints)
