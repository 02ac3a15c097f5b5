"""The probes. Each scores the answers for a batch's words [word, size], given the sentences' lengths."""

from collections.abc import Sequence
from math import inf

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from bbench.probing.probe.settings import ProbeSettings
from bbench.probing.tensors import Dense


def _above_first_layer(own: ProbeSettings, outputs: int) -> nn.Sequential:
    second = [Dense(own.size, own.size), nn.ReLU(), nn.Dropout(own.dropout)] if own.probe == "mlp2" else []
    return nn.Sequential(nn.ReLU(), nn.Dropout(own.dropout), *second, nn.Linear(own.size, outputs))


class LinearTagger(nn.Module):
    def __init__(self, inputs: int, tags: int, own: ProbeSettings) -> None:
        super().__init__()
        self.dropout = nn.Dropout(own.dropout)
        self.down, self.up = Dense(inputs, own.size), nn.Linear(own.size, tags)

    def forward(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        """[word, tag]"""
        if self.up.in_features <= self.up.out_features:
            return self.up(self.down(self.dropout(x)))
        # The same map, multiplied out in the cheaper order.
        return linear(self.dropout(x), self.up.weight @ self.down.weight, self.up(self.down.bias))


class MlpTagger(nn.Module):
    def __init__(self, inputs: int, tags: int, own: ProbeSettings) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Dropout(own.dropout), Dense(inputs, own.size), _above_first_layer(own, tags)
        )

    def forward(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        """[word, tag]"""
        return self.layers(x)


def _pairs(lengths: Sequence[int], device: torch.device) -> tuple[Tensor, ...]:
    """Each word with each word of its sentence: the two rows of the batch, and the second word's place."""
    sizes = np.asarray(lengths)
    length, start = np.repeat(sizes, sizes), np.repeat(sizes.cumsum() - sizes, sizes)
    word, place = np.nonzero(np.arange(sizes.max()) < length[:, None])
    return torch.from_numpy(np.stack([word, start[word] + place, place])).to(device).unbind()


class EdgeProbe(nn.Module):
    """The bilinear probe, or an MLP. A layer on two vectors joined is the sum of one map of each."""

    def __init__(self, inputs: int, own: ProbeSettings) -> None:
        super().__init__()
        self.dropout = nn.Dropout(own.dropout)
        self.mlp = None if own.probe == "bilinear" else _above_first_layer(own, 1)
        self.dependent = Dense(inputs, own.size, bias=self.mlp is not None)
        self.head = Dense(inputs, own.size, bias=False)

    def forward(self, x: Tensor, lengths: Sequence[int]) -> Tensor:
        """[word, place of its head]: -inf past the end of the word's sentence."""
        x = self.dropout(x)
        dependents, heads = self.dependent(x), self.head(x)
        word, head, place = _pairs(lengths, x.device)
        if self.mlp is None:
            scores = (dependents @ heads.T)[word, head] / heads.shape[1] ** 0.5
        else:
            scores = self.mlp(dependents.index_select(0, word) + heads.index_select(0, head)).squeeze(-1)
        return x.new_full((len(x), max(lengths)), -inf).index_put((word, place), scores)


def build(inputs: int, tags: int | None, own: ProbeSettings) -> nn.Module:
    if tags is None:
        return EdgeProbe(inputs, own)
    return (LinearTagger if own.probe == "linear" else MlpTagger)(inputs, tags, own)
