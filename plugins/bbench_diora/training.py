"""DIORA's training loop, for many seeds at once."""

from collections.abc import Iterator, Sequence
from itertools import chain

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
    by_length,
    clip_,
    fused,
    lockstep,
    parse_by_length,
    states_by_length,
)
from bbench_diora import model, rest
from bbench_diora.fused import constant_loss, reconstruction_loss
from bbench_diora.limits import SHORTEST
from bbench_diora.options import DioraOptions


class Diora:
    def __init__(
        self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype = torch.float32
    ) -> None:
        self.run = runs[0]
        self.options: DioraOptions = self.run.options
        words = len(corpora[0].vocabulary)  # test words too, since DIORA has no unknown word
        kept = [[s.ids for s in corpus.train if len(s) <= self.options.max_length] for corpus in corpora]
        counts = np.stack([np.bincount(np.fromiter(chain(*own), np.int64), minlength=words) for own in kept])
        shares = counts**self.options.negative_power + 0.01 / words
        self.negative_weights = torch.from_numpy(shares).to(self.run.device)
        self.sentences = [by_length(ids for ids in own if len(ids) >= SHORTEST) for own in kept]
        self.orders = [run.rng("batch order") for run in runs]
        self.draws = Draws.for_runs(runs)
        initial = [model.initial_weights(run.rng("weights"), words, self.options) for run in runs]
        self.population = Population(initial, self.run.device, dtype)
        self.fused = fused.wanted(self.run.device)
        # On the fused path each seed has its own optimiser, so that one can come to rest before the others.
        self.adams = [Adam(own) for own in self.population.values.split(1 if self.fused else len(runs))]
        self.resting = [False] * len(runs)
        self._still = [False] * len(runs)  # the last step moved no weight

    def epoch_batches(self, row: int) -> list[Ids]:
        """One seed's next epoch: new batches of one length each, in a new order, with no partial ones."""
        rng, size = self.orders[row], self.options.batch_size
        batches: list[Ids] = []
        for alike in self.sentences[row]:
            chosen = rng.permutation(len(alike))[: len(alike) // size * size]
            batches += list(alike[chosen].reshape(-1, size, alike.shape[1]))
        return [batches[at] for at in rng.permutation(len(batches))]

    def _negatives(self) -> Tensor:
        return self.draws.distinct("negatives", self.options.negatives, self.negative_weights)

    def gradient(self, batches: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        negatives = self._negatives()

        def loss(weights: Weights, ids: Tensor, rows: Rows) -> Tensor:
            return model.reconstruction_loss(weights, ids, negatives[rows], self.options.margin)

        def fused_loss(seed: fused.Seed, row: int) -> float:
            return reconstruction_loss(seed, batches[row], negatives[row].numpy(), self.options.margin)

        if self.fused:
            return fused.gradient(self.population, self.draws, fused_loss)
        return self.population.gradient(batches, loss)

    def _update(self, adam: Adam, gradient: Tensor) -> None:
        clip_(gradient, self.options.clip)
        adam.step(gradient, self.options.lr)

    def _step_alone(self, row: int, batch: Ids, negatives: Ids) -> float:
        options, adam = self.options, self.adams[row]
        if self.resting[row]:
            return constant_loss(batch, negatives, options.margin)
        gradient, before = torch.zeros_like(adam.values), adam.values.clone()
        seed = fused.Seed(self.population, row, gradient[0], self.draws)
        loss = reconstruction_loss(seed, batch, negatives, options.margin)
        self._update(adam, gradient)
        was_still = self._still[row]
        self._still[row] = (
            adam.steps >= rest.EARLIEST_STEP and adam.values.equal(before) and not gradient.any()
        )
        if self._still[row] and not was_still:
            self.resting[row] = rest.every_margin_is_met(
                seed, self.sentences[row], options.batch_size, options.margin
            )
        return loss

    def step(self, batches: Sequence[Ids]) -> Tensor:
        if self.fused:
            with np.errstate(all="ignore"):  # a NaN shows in the loss
                losses = list(map(self._step_alone, range(len(batches)), batches, self._negatives().numpy()))
            loss = self.population.values.new_tensor(losses)
        else:
            loss, gradient = self.gradient(batches)
            self._update(self.adams[0], gradient)
        self.draws.advance()
        return loss

    def checkpoints(self) -> Iterator[Checkpoint]:
        yield Checkpoint(self)
        while any(epochs := [self.epoch_batches(row) for row in range(len(self.population))]):
            total = sum(self.step(batches).double() for batches in lockstep(epochs, self.run))
            yield Checkpoint(self, torch.div(total, len(epochs[0])).tolist(), len(epochs[0]))

    def parse(self, sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
        weights = self.population.named()
        ids = [sentence.ids for sentence in sentences]
        return parse_by_length(ids, self.population.values, lambda ids: model.decode(weights, ids))

    def word_states(self, sentences: Sequence[Sentence]) -> list[list[tuple[Tensor, ...]]]:
        weights = self.population.named()
        ids = [sentence.ids for sentence in sentences]
        return states_by_length(ids, self.population.values, lambda ids: model.word_states(weights, ids))
