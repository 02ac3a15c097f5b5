"""A run's random numbers, and how its twin comes to see their mirror image.

The twin draws the same numbers. An array of independent draws that lies along the sentence is then
reversed, which leaves it just as likely. So a wrong guess about an array can only make the check fail.
"""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import NormalDist
from typing import TYPE_CHECKING, Any
from unittest import mock

import numpy as np

from bbench.mirroring.sites import current_site
from bbench.mirroring.subject import Array

if TYPE_CHECKING:
    from typing import TypeAlias

_MOST_PINNED = 100_000  # draws in a run: code that draws until it likes the number must still end
#: NumPy's draws of independent numbers, each with how many parameters come before `size`.
_PARAMETERS = {
    "random": 0,
    "standard_normal": 0,
    "exponential": 1,
    "uniform": 2,
    "normal": 2,
    "gumbel": 2,
    "integers": 2,
    "binomial": 2,
}
#: From a standard draw to one with these parameters.
_STANDARD: dict[str, Any] = {
    "random": lambda draw: draw,
    "standard_normal": lambda draw: draw,
    "uniform": lambda draw, low=0, high=1: low + draw * (high - low),
    "normal": lambda draw, loc=0, scale=1: loc + draw * scale,
}


class _Source:
    """One line's draws in one run."""

    def __init__(self, state: str) -> None:
        self.state = state  # its generator's, at the first draw
        self.shapes: set[tuple[int, ...]] = set()

    def sizes(self, axis: int) -> set[int]:
        return {shape[axis] for shape in self.shapes}


Sources: TypeAlias = "dict[tuple[str, int], _Source]"  # by line and number of axes


class Chance:
    def __init__(self) -> None:
        self.along: dict[tuple[str, int], list[int]] = {}  # for those of the sources that have such axes
        self.mirrored: dict[str, set[str]] = defaultdict(set)  # by phase, the lines whose draws were reversed
        self.guessed: set[str] = set()  # those of them in training for which no batch of ids was seen
        self.steadied_dropout = False
        self.holds_still = False  # whether draws along the sentence are replaced by `still`
        self._batches: list[Array | None] = []  # the original run's ids at each draw along the sentence
        self.start(is_twin=False)

    def start(self, is_twin: bool, quantile: float | None = None) -> None:
        """A new run. With a quantile, every initial draw is that quantile of its distribution."""
        self.is_twin = is_twin
        self.phase = "initialisation"
        self.sources: Sources = {}
        self.scores: list[Array] = []  # what bbench's decoders read in the latest parse
        self.ids: Any = None  # the latest matrix of whole numbers, which is likely a batch of sentences
        self._batches = self._batches if is_twin else []
        self._next_batch = iter(self._batches)
        self._quantile = quantile
        self._pinned = 0
        self._states: set[str] = set()

    def learn(self, first: Sources, other_seed: Sources, other_length: Sources) -> None:
        """Find the axes that lie along the sentence, from the draws of three runs."""
        for key in first.keys() & other_seed.keys() & other_length.keys():
            axes = [axis for axis in range(key[1]) if first[key].sizes(axis) != other_length[key].sizes(axis)]
            if (
                axes and first[key].state != other_seed[key].state
            ):  # a draw that ignores the seed is no chance
                self.along[key] = axes

    def pinned(self, normal: bool) -> float | None:
        """What stands in for a standard normal or uniform draw, if anything does."""
        if self._quantile is None or self.phase != "initialisation" or self._pinned > _MOST_PINNED:
            return None
        self._pinned += 1
        return NormalDist().inv_cdf(self._quantile) if normal else self._quantile

    def order(self, shape: Sequence[int], state: Callable[[], str], spans: bool = True) -> Array | None:
        """For a draw of this shape: which of its numbers the twin takes for each place, if not the same.

        Two equally long axes are the starts and the ends of spans, unless `spans` is false.
        """
        if self.phase == "initialisation":
            return None
        key = current_site(), len(shape)
        if key not in self.sources:
            self.sources[key] = _Source(state())
        self.sources[key].shapes.add(tuple(shape))
        if key not in self.along:
            return None
        if self.phase == "training":  # numbers that sentences share act as a table of positions
            if state() in self._states:
                return None
            self._states.add(state())
        axes = self.along[key]
        fits = self.ids is not None and tuple(self.ids.shape) == tuple(shape[:2]) and axes in ([0], [1])
        batch = np.array(self.ids.tolist()) if fits else None
        if not self.is_twin:
            self._batches.append(batch)
            return None
        self.mirrored[self.phase].add(key[0])
        original = next(self._next_batch, None)
        if batch is None or original is None or batch.shape != original.shape or (batch == original).all():
            if self.phase == "training":
                self.guessed.add(key[0])
            return _reflected(shape, axes, spans)
        return _reflected_by_sentence(shape, axes[0], batch != original)

    def still(self, shape: Sequence[int]) -> Array | None:
        """Numbers between 0 and 1 that no seed changes, if they are to replace this draw."""
        if self.holds_still and (current_site(), len(shape)) in self.along:
            return np.random.default_rng(0).random(tuple(shape))
        return None

    def mirror(self, numbers: Array, state: str) -> Array:
        if (still := self.still(numbers.shape)) is not None:
            return still.astype(numbers.dtype)
        order = self.order(numbers.shape, lambda: state)
        return numbers if order is None else numbers.ravel()[order]

    def generator(self, plain: np.random.Generator) -> np.random.Generator:
        """The same stream, mirrored in the twin."""
        watched = _Generator(plain.bit_generator)
        watched.chance = self
        return watched

    @contextmanager
    def global_draws(self) -> Iterator[None]:
        """Treat NumPy's global generator in the same way."""

        def watched(name: str, draw: Any) -> Callable[..., Any]:
            return lambda *args, **kwargs: self.drawn(name, draw, _global_state(), args, kwargs)

        names = {**{name: name for name in _STANDARD}, "rand": "random", "randn": "standard_normal"}
        stand_ins: Any = {name: watched(kind, getattr(np.random, name)) for name, kind in names.items()}
        with mock.patch.multiple(np.random, **stand_ins):
            yield

    def drawn(self, name: str, draw: Any, state: str, args: Any, kwargs: Any) -> Any:
        numbers = draw(*args, **kwargs)
        parameters = args[: _PARAMETERS[name]]
        named = {key: value for key, value in kwargs.items() if key not in ("size", "dtype")}
        if not np.ndim(numbers) or any(map(np.ndim, (*parameters, *named.values()))):
            return numbers
        if name in _STANDARD and (standard := self.pinned("normal" in name)) is not None:
            return np.full_like(numbers, _STANDARD[name](standard, *parameters, **named))
        return self.mirror(numbers, state)


def _global_state() -> str:
    state: Any = np.random.get_state()
    return f"{zlib.crc32(state[1].tobytes())} {state[2:]}"


def _reflected(shape: Sequence[int], axes: list[int], spans: bool) -> Array:
    places = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    if not (spans and len(axes) == 2 and shape[axes[1]] - shape[axes[0]] in (0, 1)):
        return np.flip(places, tuple(axes)).copy()
    table = np.moveaxis(places, axes, (0, 1))
    square = table[:, len(table[0]) - len(table) :]  # no span ends at 0
    square[...] = square[::-1, ::-1].swapaxes(0, 1).copy()
    return places


def _reflected_by_sentence(shape: Sequence[int], axis: int, changed: Array) -> Array:
    """In a padded batch each sentence has its own middle, which is that of the ids that reversal changed."""
    places = np.arange(np.prod(shape, dtype=int)).reshape(shape)
    for row, changes in zip(np.moveaxis(places, axis, 1), np.moveaxis(changed, axis, 1)):
        if changes.any():
            twice_middle = np.flatnonzero(changes)[[0, -1]].sum()
            words = row[max(0, twice_middle - len(row) + 1) : twice_middle + 1]
            words[...] = words[::-1].copy()
    return places


class _Generator(np.random.Generator):
    chance: Chance


def _watched(name: str) -> Callable[..., Any]:
    def method(generator: _Generator, *args: Any, **kwargs: Any) -> Any:
        draw = partial(getattr(np.random.Generator, name), generator)
        return generator.chance.drawn(name, draw, repr(generator.bit_generator.state), args, kwargs)

    return method


for _name in _PARAMETERS:
    setattr(_Generator, _name, _watched(_name))
