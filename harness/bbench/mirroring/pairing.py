"""Which of the twin's tensors hold the same numbers as one of the original run's, in any order?"""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bbench.mirroring.moves import Order
from bbench.mirroring.subject import Array, Weights
from bbench.mirroring.tape import OperationTape, Step
from bbench.mirroring.weights import write

_ROUNDING = 1e-11  # of a signature
_SMALL = 10_000  # a weight of this size may be a statistic that playing the tape alters
_HOPELESS = 12  # matches lost on balance, after which a guess is given up


class Recording(NamedTuple):
    """One run's tape, and the weights that it reads."""

    tape: OperationTape
    weights: Weights


def _squashed(value: Tensor) -> Array:
    """On a scale where a mask's −1e9 does not drown the rest."""
    numbers = (value if value.layout == torch.strided else value.to_dense()).numpy()
    return np.arcsinh(numbers.clip(-1e30, 1e30))


def signature(value: Tensor) -> float:
    """It ignores the order and the signs."""
    total = float(np.abs(_squashed(value)).sum())
    return total if total == total else -1


def _orders(original: Array, twin: Array) -> Iterator[Order]:
    """For two arrays [row, feature]: where each of the twin's features stands in the original."""
    sizes, twin_sizes = np.abs(original).sum(0), np.abs(twin).sum(0)
    ranked, twin_ranked = sizes.argsort(), twin_sizes.argsort()
    if not np.allclose(sizes[ranked], twin_sizes[twin_ranked], rtol=1e-9, atol=1e-12):
        return
    alike = np.cumsum(np.diff(sizes[ranked], prepend=0) > 1e-9)  # features that cannot be told apart
    for direction in 1, -1:
        places = np.empty_like(ranked)
        places[twin_ranked[np.lexsort([twin_ranked, alike])]] = ranked[
            np.lexsort([direction * ranked, alike])
        ]
        signs = np.where(original.sum(0)[places] * twin.sum(0) < -1e-18, -1, 1)
        if (places != np.arange(len(places))).any() or (signs < 0).any():
            yield Order("reorder", places, signs)


class Pairing:
    """The original tape under some weights, and the twin's under a guess at their mirror image."""

    def __init__(self, original: Recording, twin: Recording, weights: Weights) -> None:
        self.twin = twin
        self.work = 0.0
        self.matched: dict[Step, Tensor] = {}  # the original's value for each step that has one
        self._values: dict[Step, Tensor] = {}
        self._loaded: Weights = {}
        write(original.weights, weights)
        known = defaultdict(list)
        for step, value in original.tape.play():
            if step.sources:
                known[value.numel()].append((signature(value), value.clone()))
        self._known = {size: sorted(pairs, key=lambda pair: pair[0]) for size, pairs in known.items()}
        self._signatures = {size: [pair[0] for pair in pairs] for size, pairs in self._known.items()}
        self.widths = {size for pairs in known.values() for _, value in pairs for size in value.shape}

    def _partner(self, value: Tensor) -> Tensor | None:
        signatures, wanted = self._signatures.get(value.numel(), []), signature(value)
        slack = _ROUNDING * abs(wanted)
        at = bisect_left(signatures, wanted - slack)
        found = at < len(signatures) and signatures[at] <= wanted + slack
        return self._known[value.numel()][at][1] if found else None

    def _play(self, guess: Weights) -> Iterator[tuple[Step, Tensor]]:
        stale = {
            name: array
            for name, array in guess.items()
            if array.size < _SMALL or self._loaded.get(name) is not array
        }
        write(self.twin.weights, stale)
        self._loaded = guess
        for step, value in self.twin.tape.play():
            self.work += step.work
            yield step, value

    def adopt(self, guess: Weights) -> None:
        self._loaded = {}  # another pairing may have written to the same weights
        self._values = {step: value.clone() for step, value in self._play(guess) if step.sources}
        partners = {step: self._partner(value) for step, value in self._values.items()}
        self.matched = {step: partner for step, partner in partners.items() if partner is not None}

    def gain(self, guess: Weights, moved: set[str], horizon: int) -> int:
        """How many more steps match than under the adopted guess, among so many first ones."""
        gained = 0
        for number, (step, value) in enumerate(self._play(guess)):
            if not step.sources.isdisjoint(moved):
                gained += (self._partner(value) is not None) - (step in self.matched)
            if number >= horizon or gained < -_HOPELESS:
                break
        return gained

    def trouble(self) -> list[Step]:
        """The unmatched steps that lead to an unmatched result, in order.

        Others do no harm: a sum whose terms come in another order differs until it is complete.
        """
        reached = set(self.twin.tape.results())
        for step in reversed(self.twin.tape.steps):
            if step in reached and step not in self.matched:
                reached.update(step.parents)
        return [step for step in self.twin.tape.steps if step in reached and step not in self.matched]

    def orders_before(self, step: Step) -> Iterator[Order]:
        """How the features of a step's inputs are arranged in the twin."""
        for parent in step.parents:
            if parent not in self.matched or self.matched[parent].shape != self._values[parent].shape:
                continue
            pair = _squashed(self.matched[parent]), _squashed(self._values[parent])
            shape = pair[0].shape
            for axis, size in enumerate(shape if pair[0].size else ()):
                yield from _orders(*(np.moveaxis(array, axis, -1).reshape(-1, size) for array in pair))
            if len(shape) > 2 and pair[0].size:  # a view may join the last two
                yield from _orders(*(array.reshape(-1, shape[-2] * shape[-1]) for array in pair))
