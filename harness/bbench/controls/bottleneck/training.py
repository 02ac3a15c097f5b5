"""The three-term objective, training on it, and attachment scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from bbench.controls.bottleneck.biaffine import Biaffine
from bbench.controls.bottleneck.compressors import Compressor, Discrete, Stochastic
from bbench.controls.bottleneck.settings import BottleneckSettings
from bbench.controls.fitting import Schedule, adam, fit
from bbench.controls.tensors import Rows, Table
from bbench.seeding import seeded_globals, stream

BATCH, PATIENCE, WEIGHT_DECAY = 30, 3, 1e-4
HOT, COLD, COOLING_EPOCHS = 5.0, 0.5, 10


@dataclass(frozen=True)
class Trees:
    """One part of a treebank."""

    table: Table
    types: Table | None  # the context-free vectors, where γ needs them
    sentences: Sequence[Rows]
    heads: Tensor  # [word]
    relations: Tensor

    @property
    def words(self) -> int:
        return sum(map(len, self.sentences))

    def batches(self, rng: np.random.Generator | None = None) -> list[Rows]:
        """Each [sentence, word] holds one length, so nothing is padded. A generator shuffles them."""
        alike = defaultdict(list)
        for sentence in self.sentences:
            alike[len(sentence)].append(sentence)
        batches: list[Rows] = []
        for own in map(np.stack, alike.values()):
            batches += np.array_split(rng.permutation(own) if rng else own, -(-len(own) // BATCH))
        return [batches[at] for at in rng.permutation(len(batches))] if rng else batches


class Bottleneck(nn.Module):
    def __init__(self, compressor: Compressor, relations: int, own: BottleneckSettings) -> None:
        super().__init__()
        self.compressor, self.parser, self.settings = compressor, Biaffine(compressor.size, relations), own

    def objective(self, part: Trees, rows: Rows, samples: int, temperature: float) -> Tensor:
        """Each of the three terms is summed over the batch's words."""
        p, own = self.compressor, self.settings
        code = p(part.table[rows])
        loss = self.parser.surprisal(
            p.samples(code, samples, temperature), part.heads[rows], part.relations[rows]
        )
        if isinstance(p, Stochastic) and own.beta:
            loss = loss + own.beta * p.divergence(code, p.marginal).sum()
            if own.gamma and part.types:
                loss = loss + own.gamma * p.divergence(code, p.by_type(part.types[rows])).sum()
        return loss

    def fit(self, train: Trees, dev: Trees, seed: int, progress: Callable[[float], None]) -> list[float]:
        own, orders = self.settings, stream(seed, "batch order")
        cooling = min(COOLING_EPOCHS, own.epochs)
        # One divisor for all batches, or a word of a short sentence would weigh more than one of a long.
        words = train.words / len(train.batches())

        def losses(epoch: int) -> Iterator[Tensor]:
            for done, rows in enumerate(batches := train.batches(orders), 1):
                temperature = HOT * (COLD / HOT) ** min((epoch + done / len(batches)) / cooling, 1)
                yield self.objective(train, rows, own.samples or 1, temperature) / words

        def dev_loss() -> float:
            with seeded_globals(seed, "development"):  # the same noise at every check
                return sum(float(self.objective(dev, rows, 1, 0)) for rows in dev.batches()) / dev.words

        # r and s only tighten the bounds. Their gradients carry β and γ, so weight decay would drown them.
        bounding = {
            name: value
            for name, value in self.named_parameters()
            if name.startswith(("compressor.marginal", "compressor.by_type"))
        }
        decayed = (value for name, value in self.named_parameters() if name not in bounding)
        optimiser = adam(decayed, WEIGHT_DECAY, bounding.values())
        settling = cooling if isinstance(self.compressor, Discrete) else 0
        return fit(
            self, optimiser, Schedule(own.epochs, PATIENCE, settling=settling), losses, dev_loss, progress
        )

    @torch.no_grad()
    def attachment(self, part: Trees, tags: Tensor) -> tuple[float, float]:
        """UAS and LAS over every word, given the tags [word, size]."""
        attached = labelled = 0
        for rows in part.batches():
            heads, relations = self.parser.parse(tags[rows])
            right = heads == part.heads[rows]
            attached += int(right.sum())
            labelled += int((right & (relations == part.relations[rows])).sum())
        return attached / part.words, labelled / part.words
