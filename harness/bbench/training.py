"""Training one batch of seeds through a plugin's own hooks: the native engine."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from typing import Any

import numpy as np

from bbench.batch import Batch
from bbench.corpus import Corpus
from bbench.errors import RunError
from bbench.ledger import Ledger
from bbench.parser import Checkpoint, Run
from bbench.program.training import train_program
from bbench.registry import Plugin
from bbench.seeding import seeded_globals


class Hooks:
    """A plugin's hooks, called the same way whether it takes one seed or many."""

    def __init__(self, plugin: Plugin, corpora: Sequence[Corpus], runs: list[Run]) -> None:
        self.plugin, self.corpora, self.runs = plugin, corpora, runs
        self.arguments = {"run": runs[0], "runs": runs}

    def seeded(self, name: str) -> AbstractContextManager[None]:
        if self.plugin.batched or not self.plugin.parser.seed_globals:
            return nullcontext()
        return seeded_globals(self.runs[0].seed, name)

    def _data(self, corpus: Corpus, run: Run) -> Any:
        corpus = corpus.shuffled(run.seed)
        prepared = self.plugin.hook.bbench_prepare_data(corpus=corpus, run=run)
        return corpus if prepared is None else prepared

    def checkpoints(self) -> Generator[Checkpoint, None, None]:
        data = list(map(self._data, self.corpora, self.runs))
        if not self.plugin.trains:
            yield Checkpoint(data[0])
            return
        stream = self.plugin.hook.bbench_train(
            data=data if self.plugin.batched else data[0], **self.arguments
        )
        if not isinstance(stream, Iterator):
            raise RunError(
                "bbench_train must be a generator: yield Checkpoint(model), then one for each epoch."
            )
        for checkpoint in stream:
            if not isinstance(checkpoint, Checkpoint):
                raise RunError(
                    f"bbench_train yielded a {type(checkpoint).__name__}, not a bbench.Checkpoint."
                )
            yield checkpoint

    def parse(self, model: Any) -> list[Any]:
        with self.seeded("parse"):  # so that parsing leaves training's random streams where they were
            output = self.plugin.hook.bbench_parse(
                model=model, sentences=self.corpora[0].test, **self.arguments
            )
            output = list(output) if isinstance(output, Iterator) else output
        if not self.plugin.batched:
            return [output]
        if output is None or len(output) != len(self.runs):
            raise RunError("bbench_train takes `runs`, so bbench_parse must return a list of trees for each.")
        return list(output)


def _add_epoch(ledgers: Sequence[Ledger], checkpoint: Checkpoint) -> list[bool]:
    """Enter one epoch for each seed still training, and say which of them now stop."""
    if checkpoint.loss is None:
        raise RunError("bbench_train yielded no loss for an epoch. Only its first Checkpoint has none.")
    fields = (checkpoint.loss, checkpoint.steps, checkpoint.finished)
    plain = (field.tolist() if hasattr(field, "tolist") else field for field in fields)
    try:
        losses, steps, finished = (np.broadcast_to(field, len(ledgers)).tolist() for field in plain)
    except ValueError:
        raise RunError(
            "A Checkpoint's loss, steps and finished are one value, or one for each seed."
        ) from None
    for ledger, loss, count in zip(ledgers, losses, steps, strict=True):
        if ledger.open:
            ledger.add_epoch(float(loss), int(count))
    return [ledger.should_stop or ended for ledger, ended in zip(ledgers, finished, strict=True)]


def train_native(
    plugin: Plugin, batch: Batch, ledgers: Sequence[Ledger], progress: Callable[[float], None]
) -> None:
    """Close every ledger. A seed's trees are taken when it stops, whatever its batch goes on to do."""
    cell, epoch = batch.cell, 0
    cell.refuse_edits()
    if plugin.program:
        [ledger] = ledgers
        final = train_program(plugin.program, ledger)
        cell.refuse_edits()
        if ledger.open:
            ledger.finish(final)
        return
    options = plugin.parser.options.model_validate(cell.options)
    runs = [
        Run(seed, options, cell.epochs, batch.device, lambda share: progress(epoch + share))
        for _, seed in batch.runs
    ]
    hooks = Hooks(plugin, [own.corpus for own, _ in batch.runs], runs)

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
        for ledger, untrained in zip(ledgers, trees, strict=True):
            ledger.begin(untrained)

        while training := [ledger for ledger in ledgers if ledger.open]:
            following = next(checkpoints, None) if cell.epochs else None
            spent, clock = time.process_time() - clock, time.process_time()
            for ledger in training:
                ledger.cpu_seconds += spent / len(training)
            if following is None:
                stops = [True] * len(ledgers)
            else:
                checkpoint, epoch = following, epoch + 1
                stops = _add_epoch(ledgers, checkpoint)
                progress(epoch)
            stopping = [at for at, ledger in enumerate(ledgers) if ledger.open and stops[at]]
            if stopping and epoch > 0:
                trees = parse(checkpoint.model)
            for at in stopping:
                ledgers[at].finish(trees[at])
