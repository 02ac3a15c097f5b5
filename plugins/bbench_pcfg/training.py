"""The PCFG's training loop, for many seeds at once."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from itertools import repeat
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bbench import Corpus, Run, RunError, Sentence, Tree
from bbench.native import Adam, Ids, Rows, Trainer, Weights, fused, states_by_length
from bbench.native.factored import factored_step
from bbench_pcfg import model
from bbench_pcfg.fused import loss as fused_loss
from bbench_pcfg.limits import SHORTEST
from bbench_pcfg.options import PcfgOptions
from bbench_pcfg.viterbi import best_tree

FEWEST_FACTORED = 2**16  # weights in a matrix. A smaller gradient stays in the cache anyway.


class Pcfg(Trainer):
    options: PcfgOptions

    def __init__(
        self, corpora: Sequence[Corpus], runs: Sequence[Run], dtype: torch.dtype = torch.float32
    ) -> None:
        super().__init__(corpora, runs, dtype)
        self.fused = fused.wanted(self.run.device)

    def initial_weights(self, rng: np.random.Generator) -> dict[str, NDArray[Any]]:
        return model.initial_weights(rng, self.words, self.options)

    def trains_on(self, sentence: Sentence) -> bool:
        return SHORTEST <= len(sentence) <= self.options.max_length

    @cached_property
    def adam(self) -> Adam:
        return Adam(self.population.values, betas=(self.options.beta1, 0.999))

    @cached_property
    def noises(self) -> list[np.random.Generator]:
        return [run.rng("latent") for run in self.runs]

    def _noise(self, row: int, sentences: int) -> NDArray[np.float32]:
        return self.noises[row].standard_normal((sentences, self.options.latent_dim), np.float32)

    def loss(self, weights: Weights, ids: Tensor, rows: Rows) -> Tensor:
        if not self.options.latent_dim:
            return model.loss(weights, ids, None)
        noise = [self._noise(row, ids.shape[1]) for row in np.arange(len(self.runs))[rows]]
        return model.loss(weights, ids, torch.from_numpy(np.stack(noise)).to(ids.device))

    def _fused_loss(self, batches: Sequence[Ids], seed: fused.Seed, row: int) -> float:
        noise = self._noise(row, len(batches[row])) if self.options.latent_dim else None
        return fused_loss(seed, batches[row], noise)

    def gradient(self, batches: Sequence[Ids]) -> tuple[Tensor, Tensor]:
        if self.fused:
            return fused.gradient(self.population, self.draws, partial(self._fused_loss, batches))
        return super().gradient(batches)

    def update(self, gradient: Tensor) -> None:
        if self.fused:
            fused.clipped_step(self.adam, gradient, self.options.clip, self.options.lr)
        else:
            super().update(gradient)

    @cached_property
    def factored(self) -> list[str]:
        """The neural PCFG's large matrices with so few symbols that a factored gradient's norm is cheap."""
        options = self.options
        if options.latent_dim:
            return []
        symbols = {"root": 1, "emit": options.preterminals, "rule": options.nonterminals}
        shapes = self.population.shapes
        large = [
            name for name in shapes if f"{name}.bias" in shapes and prod(shapes[name]) >= FEWEST_FACTORED
        ]
        return [name for name in large if 4 * symbols[name.partition(".")[0]] <= options.hidden_dim]

    def step(self, batches: Sequence[Ids]) -> Tensor:
        if not (self.fused and self.factored):
            return super().step(batches)
        loss = partial(self._fused_loss, batches)
        clip, rate = self.options.clip, self.options.lr
        return factored_step(self.population, self.draws, loss, self.factored, self.adam, clip, rate)

    def _grammars(self, row: int, sentences: Sequence[Sentence]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Each sentence's, at the mean of q(z | sentence)."""
        values = self.population.values[row : row + 1].cpu().double()
        weights = self.population.named(values)
        if self.options.latent_dim:
            [moments] = states_by_length(self.encoded(sentences), values, partial(model.posterior, weights))
            yield from model.tables(weights, torch.stack([mean for mean, _ in moments])[None])
        else:
            yield from repeat(next(model.tables(weights, None)))

    def _parse_seed(self, row: int, sentences: Sequence[Sentence]) -> list[Tree] | RunError:
        ties, trees = self.runs[row].rng("ties"), []
        for sentence, grammar in zip(sentences, self._grammars(row, sentences), strict=False):
            root, rules, emissions = (part.numpy() for part in grammar)
            scores = root, rules, emissions[:, list(sentence.ids)].T
            if not all(np.isfinite(part).all() for part in scores):
                return RunError("The grammar's probabilities were not finite numbers. Lower the rate, lr.")
            trees.append(best_tree(*scores, ties))
        return trees

    def parse(self, sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
        return [self._parse_seed(row, sentences) for row in range(len(self.runs))]
