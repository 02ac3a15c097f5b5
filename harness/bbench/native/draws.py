"""Training's random numbers: a pure function of the seed, the optimiser step and the draw's name.

The generator is SplitMix64, which is counter-based. So a run sees the same numbers in any batch of seeds,
on any device and in whatever order it asks for them, and a GPU makes them without the host.
"""

import zlib
from collections.abc import Sequence
from math import prod
from typing import Self

import torch
from torch import Tensor

from bbench.plugin.parser import Run

GAMMA, FIRST, SECOND = (x - 2**64 for x in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


def _mix(z: Tensor) -> Tensor:
    for shift, factor in ((30, FIRST), (27, SECOND), (31, 1)):
        z = (z ^ (z >> shift) & (2 ** (64 - shift) - 1)) * factor  # torch's shift keeps the sign
    return z


class Draws:
    def __init__(self, keys: Tensor) -> None:
        self.keys = keys  # [seed]

    @classmethod
    def for_runs(cls, runs: Sequence[Run]) -> Self:
        return cls(
            torch.tensor([int(run.rng("draws").integers(2**63)) for run in runs], device=runs[0].device)
        )

    def advance(self) -> None:
        """Move on to the next optimiser step. Within one step, one name always gives the same numbers."""
        self.keys = _mix(self.keys + GAMMA)

    def of(self, rows: Sequence[int] | slice) -> Self:
        """This step's draws for some of the seeds."""
        return type(self)(self.keys[rows])

    def words(self, name: str, count: int) -> Tensor:
        """[seed, count]: 64 random bits each."""
        start = _mix(self.keys ^ zlib.crc32(name.encode()))
        return _mix(start[:, None] + torch.arange(1, count + 1, device=start.device) * GAMMA)

    def mask(self, name: str, shape: Sequence[int], rate: float, like: Tensor) -> Tensor:
        """[seed, *shape]: what dropout multiplies by."""
        size = prod(shape)
        if rate == 0:
            return like.new_ones(len(self.keys), *shape)
        if rate == 0.5:  # one bit each
            octets = self.words(name, -(-size // 64)).view(torch.uint8)
            kept = (
                octets[..., None] >> torch.arange(8, dtype=torch.uint8, device=octets.device) & 1
            ).flatten(1)
        else:
            kept = self.words(name, -(-size // 2)).view(torch.int32) >= int(rate * 2**32) - 2**31
        return kept[:, :size].to(like.dtype).mul_(1 / (1 - rate)).view(-1, *shape)

    def dropout(self, name: str, x: Tensor, rate: float) -> Tensor:
        return x * self.mask(name, x.shape[1:], rate, x) if rate else x

    def uniform(self, name: str, shape: Sequence[int]) -> Tensor:
        """[seed, *shape]: float64 in [0, 1)."""
        return ((self.words(name, prod(shape)) & 2**53 - 1).double() / 2**53).view(-1, *shape)

    def distinct(self, name: str, count: int, weights: Tensor) -> Tensor:
        """[seed, count]: indices drawn without replacement, in proportion to weights [seed, index]."""
        arrivals = -(1 - self.uniform(name, weights.shape[1:])).log() / weights  # the first of a race win
        return arrivals.topk(count, dim=1, largest=False).indices
