"""The PCFG's training loop, for many seeds at once."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from bbench import Checkpoint, Corpus, Run, RunError, Sentence, Tree
from bbench.native import Adam, Ids, Population, Rows, Weights, by_length, clip_, lockstep
from bbench_pcfg import model
from bbench_pcfg.limits import SHORTEST
from bbench_pcfg.options import PcfgOptions
from bbench_pcfg.viterbi import best_tree


class Pcfg:
    def __init__(self, corpora: Sequence[Corpus], runs: Sequence[Run]) -> None:
        self.runs = runs
        self.options: PcfgOptions = runs[0].options
        self.sentences = [
            by_length(s.ids for s in corpus.train if SHORTEST <= len(s) <= self.options.max_length)
            for corpus in corpora
        ]
        self.orders = [run.rng("batch order") for run in runs]
        self.noises = [run.rng("latent") for run in runs]
        words = len(corpora[0].vocabulary)  # test words too, so there is no unknown word
        initial = [model.initial_weights(run.rng("weights"), words, self.options) for run in runs]
        self.population = Population(initial, runs[0].device)
        self.adam = Adam(self.population.values, betas=(self.options.beta1, 0.999))

    def epoch_batches(self, row: int) -> list[Ids]:
        """One seed's next epoch: new batches of one length each, in a new order, partial ones included."""
        rng, size = self.orders[row], self.options.batch_size
        batches: list[Ids] = []
        for alike in self.sentences[row]:
            batches += np.split(alike[rng.permutation(len(alike))], range(size, len(alike), size))
        return [batches[at] for at in rng.permutation(len(batches))]

    def _loss(self, weights: Weights, ids: Tensor, rows: Rows) -> Tensor:
        if not self.options.latent_dim:
            return model.loss(weights, ids, None)
        shape = ids.shape[1], self.options.latent_dim
        noise = [
            self.noises[row].standard_normal(shape, np.float32) for row in np.arange(len(self.runs))[rows]
        ]
        return model.loss(weights, ids, torch.from_numpy(np.stack(noise)).to(ids.device))

    def step(self, batches: Sequence[Ids]) -> Tensor:
        loss, gradient = self.population.gradient(batches, self._loss)
        clip_(gradient, self.options.clip)
        self.adam.step(gradient, self.options.lr)
        return loss

    def checkpoints(self) -> Iterator[Checkpoint]:
        yield Checkpoint(self)
        while any(epochs := [self.epoch_batches(row) for row in range(len(self.runs))]):
            total = sum(self.step(batches).double() for batches in lockstep(epochs, self.runs[0]))
            yield Checkpoint(self, torch.div(total, len(epochs[0])), len(epochs[0]))

    def _parse_seed(self, row: int, sentences: Sequence[Sentence]) -> list[Tree] | RunError:
        """Viterbi trees, under the grammar at the mean of q(z | sentence)."""
        weights = self.population.named(self.population.values[row : row + 1].cpu().double())
        ties, trees = self.runs[row].rng("ties"), []
        for sentence in sentences:
            ids = torch.tensor([[sentence.ids]])
            z = model.posterior(weights, ids)[0] if self.options.latent_dim else None
            grammar = model.grammar(weights, ids, z)
            rule = grammar.rule if grammar.tilt is None else grammar.rule + grammar.tilt
            scores = grammar.root[0, 0], rule[0].log_softmax(dim=1), grammar.words[0, 0]
            if not all(part.isfinite().all() for part in scores):
                return RunError("The grammar's probabilities were not finite numbers. Lower the rate, lr.")
            root, rules, words = (part.numpy() for part in scores)
            trees.append(best_tree(root, rules, words, ties))
        return trees

    def parse(self, sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
        return [self._parse_seed(row, sentences) for row in range(len(self.runs))]
