"""PRPN's training loop, for many seeds at once."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import inf

import numpy as np
import torch
from torch import Tensor

from bbench import Checkpoint, Corpus, Run, RunError, Sentence, Tree
from bbench.native import (
    Adam,
    Draws,
    Ids,
    Population,
    Rows,
    Weights,
    clip_,
    frequent_ids,
    fused,
    lockstep,
    parse_by_length,
    states_by_length,
)
from bbench_prpn import decoders, model
from bbench_prpn.fused import next_word_loss
from bbench_prpn.options import PrpnOptions


class Prpn:
    def __init__(
        self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype = torch.float32
    ) -> None:
        self.run = runs[0]
        self.options: PrpnOptions = self.run.options
        options, corpus, device = self.options, corpora[0], self.run.device
        self.own_ids = frequent_ids(
            (sentence.ids for sentence in corpus.train),
            len(corpus.vocabulary),
            options.min_count,
            model.UNKNOWN,
            model.FIRST_WORD,
        )
        # Deliberately, as the authors do: the same batches in the same order each epoch, less the remainder.
        starts = range(0, len(corpus.train) - options.batch_size + 1, options.batch_size)
        self.batches = [
            [self._padded(own.train[at : at + options.batch_size]) for at in starts] for own in corpora
        ]
        self.draws, self.chance = Draws.for_runs(runs), Draws.for_runs(runs)  # the second never advances
        words = max(model.FIRST_WORD, int(self.own_ids.max()) + 1)
        initial = [model.initial_weights(run.rng("weights"), words, options) for run in runs]
        self.population = Population(initial, device, dtype)
        self.statistics = Population([model.initial_statistics(options)] * len(runs), device, dtype)
        self.adam = Adam(self.population.values, betas=(0, 0.999), eps=1e-9)
        self.fused = fused.wanted(device)

        self.rate = torch.full((len(runs), 1), options.lr, dtype=torch.float64, device=device)
        self.loss_to_beat, self.lowest_loss = torch.full_like(self.rate, inf), torch.full_like(self.rate, inf)
        self.best_weights, self.best_statistics = (
            self.population.values.clone(),
            self.statistics.values.clone(),
        )

    def _padded(self, sentences: Sequence[Sentence]) -> Ids:
        """[position, sentence], with the start and end marks."""
        lengths = np.array([len(sentence) for sentence in sentences])
        rows = np.full((len(sentences), lengths.max() + 2), model.NO_WORD)
        words = np.concatenate([sentence.ids for sentence in sentences])
        rows[:, 1:][np.arange(lengths.max() + 1) < lengths[:, None]] = self.own_ids[words]
        rows[:, 0], rows[np.arange(len(sentences)), lengths + 1] = model.START, model.END
        return np.ascontiguousarray(rows.T)

    def gradient(self, batches: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        def loss(weights: Weights, batch: Tensor, rows: Rows) -> Tensor:
            standardise = partial(model.standardise_batch, self.statistics.named(), rows)
            return model.next_word_loss(weights, batch, self.options, standardise, self.draws.of(rows))

        def fused_loss(seed: fused.Seed, row: int) -> float:
            statistics = {name: own[row].numpy() for name, own in self.statistics.named().items()}
            return next_word_loss(seed, statistics, batches[row], self.options)

        if self.fused:
            return fused.gradient(self.population, self.draws, fused_loss)
        return self.population.gradient(batches, loss)

    def step(self, batches: Sequence[Ids]) -> Tensor:
        loss, gradient = self.gradient(batches)
        self.draws.advance()
        clip_(gradient, self.options.clip)
        gradient += self.options.weight_decay * self.population.values
        self.adam.step(gradient, self.rate.to(gradient.dtype))
        return loss

    def end_epoch(self, loss: Tensor) -> None:
        """Keep the best epoch's weights, and lower the rate where the loss [seed, 1] did not improve."""
        lowest = loss < self.lowest_loss
        self.lowest_loss = torch.where(lowest, loss, self.lowest_loss)
        self.best_weights = torch.where(lowest, self.population.values, self.best_weights)
        self.best_statistics = torch.where(lowest, self.statistics.values, self.best_statistics)
        improved = loss < self.loss_to_beat * (1 - 1e-4)
        self.loss_to_beat = torch.where(improved, loss, self.loss_to_beat)
        lowered = self.rate * self.options.lr_decay
        too_fine = self.rate - lowered <= 1e-8  # torch's scheduler skips such a change
        self.rate = torch.where(improved | too_fine, self.rate, lowered)

    def checkpoints(self) -> Iterator[Checkpoint]:
        yield Checkpoint(self)
        while steps := len(self.batches[0]):
            total = sum(self.step(batches).double() for batches in lockstep(self.batches, self.run))
            loss = torch.div(total, max(steps - 1, 1))  # deliberately one batch short, as the authors divide
            self.end_epoch(loss[:, None])
            yield Checkpoint(self, loss.tolist(), steps)

    def parse(self, sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
        weights = self.population.named(self.best_weights)
        standardise = partial(model.standardise_running, self.statistics.named(self.best_statistics))

        def decode(ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
            d = model.parsing_distances(weights, ids, self.options, standardise)
            if self.options.decoder == "unbiased":
                nodes, ties = decoders.split_between_words(d, self.chance.uniform("ties", d.shape[1:]))
            else:
                nodes, ties = decoders.split_at_peaks(d)
            return nodes, d, ties

        ids = [self.own_ids[list(sentence.ids)].tolist() for sentence in sentences]
        return parse_by_length(ids, self.best_weights, decode)

    def word_states(self, sentences: Sequence[Sentence]) -> list[list[tuple[Tensor, ...]]]:
        weights = self.population.named(self.best_weights)
        standardise = partial(model.standardise_running, self.statistics.named(self.best_statistics))
        ids = [self.own_ids[list(sentence.ids)].tolist() for sentence in sentences]
        return states_by_length(
            ids,
            self.best_weights,
            lambda ids: model.word_states(weights, ids, self.options, standardise, self.chance),
        )
