"""The fast path on a CPU: one seed at a time, so that it stays in the cache, with gradients written by hand.

A layer returns its output and a function `back`. That takes the output's gradient, adds to the gradients of
the layer's weights, and returns the input's gradient. It may overwrite what it is given, and runs once.
"""

import os
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from math import prod

import numpy as np
import torch
from torch import Tensor

from bbench.native import kernels
from bbench.native.draws import Draws
from bbench.native.kernels import Array
from bbench.native.population import Population

__all__ = ["Back", "Seed", "activate", "gradient", "rows", "wanted"]

Back = Callable[[Array], Array]


def wanted(device: str) -> bool:
    """BBENCH_PLAIN=1 chooses the plain path, which is also the one that runs on a GPU."""
    return device == "cpu" and os.environ.get("BBENCH_PLAIN") != "1"


def rows(x: Array) -> Array:
    """[..., feature] as [row, feature]"""
    return x.reshape(-1, x.shape[-1])


@cache
def _slopes(gates: int, size: int, dtype: np.dtype[np.floating]) -> Array:
    return np.repeat(np.array([0.5] * (gates - 1) + [1], dtype), size)


def activate(gates: Array, more: Array, bias: Array) -> None:
    """In place on gates [row, gate, hidden]: tanh on the last, the candidate, and a sigmoid on the rest."""
    count = len(gates)
    slopes = _slopes(gates.shape[1], gates.shape[2], gates.dtype)
    kernels.activate(gates.reshape(count, -1), more.reshape(count, -1), bias, slopes)


class Seed:
    """One seed's weights `w`, their gradients `d`, and its draws for this step."""

    def __init__(self, population: Population, row: int, gradient: Tensor, draws: Draws) -> None:
        """`gradient` is this seed's alone."""
        values, gradients = population.values[row].numpy(), gradient.numpy()
        self.w, self.d, self.dtype, self._key = {}, {}, values.dtype, int(draws.keys[row])
        start = 0
        for name, shape in population.shapes.items():
            at = slice(start, start := start + prod(shape))
            self.w[name], self.d[name] = values[at].reshape(shape), gradients[at].reshape(shape)

    def empty(self, *shape: int) -> Array:
        return np.empty(shape, self.dtype)

    def zeros(self, *shape: int) -> Array:
        return np.zeros(shape, self.dtype)

    def words(self, name: str, count: int) -> Array:
        return kernels.random_words(self._key ^ zlib.crc32(name.encode()), count)

    def mask(self, name: str, shape: Sequence[int], rate: float) -> Array:
        """The same numbers as `Draws.mask`."""
        size = prod(shape)
        if rate == 0:
            return np.ones(shape, self.dtype)
        if rate == 0.5:
            octets = self.words(name, -(-size // 64)).view(np.uint8)
            kernels.mask_from_bits(octets, out := self.empty(8 * len(octets)))
        else:
            integers = self.words(name, -(-size // 2)).view(np.int32)
            kernels.mask_from_integers(
                integers, int(rate * 2**32) - 2**31, 1 / (1 - rate), out := self.empty(size)
            )
        return out[:size].reshape(shape)

    def uniform(self, name: str, shape: Sequence[int]) -> Array:
        """The same numbers as `Draws.uniform`."""
        return ((self.words(name, prod(shape)) & np.uint64(2**53 - 1)) / 2**53).reshape(shape)

    def dropout(self, name: str, x: Array, rate: float) -> tuple[Array, Back]:
        mask = self.mask(name, x.shape, rate)
        return x * mask, lambda d_y: np.multiply(d_y, mask, out=d_y)

    def embed(self, name: str, ids: Array) -> tuple[Array, Callable[[Array], None]]:
        return self.w[name].take(ids, axis=0), lambda d_y: kernels.add_rows(
            self.d[name], ids.ravel(), rows(d_y)
        )

    def learn(self, name: str, x: Array, d_y: Array) -> None:
        """Add to the gradients of an affine map, and of its bias if it has one."""
        self.d[name] += rows(x).T @ d_y.reshape(len(rows(x)), -1)
        if (d_bias := self.d.get(f"{name}.bias")) is not None:
            kernels.column_sums(d_y.reshape(-1, len(d_bias)), d_bias)

    def affine(self, name: str, x: Array) -> tuple[Array, Back]:
        y = rows(x) @ self.w[name]
        y += self.w[f"{name}.bias"]

        def back(d_y: Array) -> Array:
            self.learn(name, x, d_y)
            return (rows(d_y) @ self.w[name].T).reshape(x.shape)

        return y.reshape(*x.shape[:-1], -1), back

    def log_softmax(self, table: str, bias: str, x: Array, targets: Array, d_y: Array) -> tuple[Array, Array]:
        """The targets' log probabilities under an output layer [word, feature], and at once x's gradient."""
        p = self.w[table] @ rows(x).T  # [word, row]: with few words, the long axis must be the fast one
        p += self.w[bias][:, None]
        p -= p.max(axis=0)
        chosen = targets.ravel(), np.arange(targets.size)
        log_p = p[chosen]
        total = np.exp(p, out=p).sum(axis=0)
        p *= -d_y.ravel() / total
        p[chosen] += d_y.ravel()
        self.d[table] += p @ rows(x)
        self.d[bias] += p.sum(axis=1)
        return (log_p - np.log(total)).reshape(targets.shape), (p.T @ self.w[table]).reshape(x.shape)


def gradient(
    population: Population, draws: Draws, loss: Callable[[Seed, int], float]
) -> tuple[Tensor, Tensor]:
    """As `Population.gradient`. `loss(seed, row)` returns one seed's loss and fills in its gradients."""
    gradients = torch.zeros_like(population.values)
    with np.errstate(all="ignore"):  # a NaN shows in the loss
        losses = [loss(Seed(population, row, own, draws), row) for row, own in enumerate(gradients)]
    return population.values.new_tensor(losses), gradients
