"""A mirror is a list of moves. Each takes some weights to other places, and may change their signs."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from itertools import combinations
from math import isqrt
from typing import Any, NamedTuple

import numpy as np

from bbench.mirroring.subject import Array, Unknown, Weights

#: Parts of names that often belong to each other's mirror images.
_OPPOSITES = (
    ("left", "right"),
    ("forward", "backward"),
    ("fwd", "bwd"),
    ("fw", "bw"),
    ("start", "end"),
    ("first", "last"),
    ("bos", "eos"),
    ("l", "r"),
    ("f", "b"),
)
_MOST_BLOCKS = 8
_MARKS = 4  # start and end marks are among so many first or last rows of a table of embeddings


class Kind(Enum):
    COMMON = auto()
    PAIRED = auto()  # as common, but it often helps only together with another
    RARE = auto()


@dataclass(frozen=True)
class Move:
    key: object  # equal for moves that do the same
    words: str = field(compare=False)
    change: Callable[[Weights], Weights] = field(compare=False)  # it returns only the weights that it moves
    kind: Kind = field(default=Kind.COMMON, compare=False)


def mirrored(weights: Weights, moves: Iterable[Move]) -> Weights:
    for move in moves:
        weights = {**weights, **move.change(weights)}
    return weights


def simplified(moves: list[Move], weights: Weights) -> list[Move]:
    """Without any two that only undo each other."""
    image = mirrored(weights, moves)
    for one, other in combinations(range(len(moves)), 2):
        rest = [move for at, move in enumerate(moves) if at not in (one, other)]
        if moves[one] == moves[other] and all(
            map(np.array_equal, mirrored(weights, rest).values(), image.values())
        ):
            return simplified(rest, weights)
    return moves


def listed(names: Sequence[str]) -> str:
    if len(names) > 3:
        return f"{', '.join(names[:2])} and {len(names) - 2} others"
    return " and ".join([", ".join(names[:-1]), names[-1]] if names[1:] else names)


def declared_move(hook: Callable[[Weights], Any], weights: Weights) -> Move:
    """The plugin's own mirror. It is applied to the weights' places, so it cannot alter their values."""

    def change(values: Weights) -> Weights:
        flat = np.concatenate([array.ravel() for array in values.values()])
        ends = np.cumsum([array.size for array in values.values()])
        places = {
            name: np.arange(end - array.size + 1, end + 1, dtype=float).reshape(array.shape)
            for (name, array), end in zip(values.items(), ends)
        }
        try:
            moved = {name: np.array(array) for name, array in hook({**places}).items()}
        except Exception as error:
            raise Unknown(
                f"bbench_mirror_weights failed with {type(error).__name__}: {error}. It gets a dictionary "
                f"of NumPy arrays, and must return one. Their names are {', '.join(values)}."
            ) from error
        taken = np.concatenate([array.ravel() for array in {**places, **moved}.values()])
        same_shapes = all(
            name in values and array.shape == values[name].shape for name, array in moved.items()
        )
        if not (same_shapes and np.array_equal(np.sort(abs(taken)), np.arange(1, len(flat) + 1))):
            raise Unknown(
                "bbench_mirror_weights may only move weights and change their signs. It must keep each "
                "name and shape, and use each weight once."
            )
        return {name: np.sign(array) * flat[abs(array).astype(int) - 1] for name, array in moved.items()}

    moved = [name for name, array in change(weights).items() if not np.array_equal(array, weights[name])]
    return Move("declared", f"move {listed(moved) or 'nothing'} as the plugin declares", change)


class Order(NamedTuple):
    """A new order for one axis."""

    verb: str  # as in "flip"
    places: Array
    signs: Any = 1
    kind: Kind = Kind.COMMON


def _swapped_blocks(size: int, blocks: int, one: int, other: int) -> Array:
    places = np.arange(size).reshape(blocks, -1)
    places[[one, other]] = places[[other, one]]
    return places.ravel()


def _orders(size: int, widths: set[int]) -> Iterator[Order]:
    """`widths` are the sizes that the model's tensors have, of which a block's must be one."""
    places = np.arange(size)
    if size % 2 == 0:
        yield Order("swap the halves of", _swapped_blocks(size, 2, 0, 1))
    if size % 2 or size <= 2 * _MOST_BLOCKS:
        yield Order("flip", places[::-1], kind=Kind.PAIRED if size % 2 else Kind.RARE)
    if isqrt(size) ** 2 == size and isqrt(size) in widths | {1}.union(a + b for a in widths for b in widths):
        yield Order("swap the first and second of each pair along", places.reshape(isqrt(size), -1).T.ravel())
    for blocks in range(3, _MOST_BLOCKS + 1):
        if size % blocks == 0 and size // blocks in widths:
            yield Order(
                f"reverse the {blocks} blocks of", places.reshape(blocks, -1)[::-1].ravel(), kind=Kind.RARE
            )
            for one, other in combinations(range(blocks), 2):
                verb = f"swap blocks {one + 1} and {other + 1} of the {blocks} in"
                yield Order(verb, _swapped_blocks(size, blocks, one, other), kind=Kind.RARE)


def _reordered(axes: Mapping[str, int], order: Order, weights: Weights) -> Weights:
    return {
        name: np.moveaxis(np.moveaxis(weights[name], axis, -1)[..., order.places] * order.signs, -1, axis)
        for name, axis in axes.items()
    }


def _exchanged(partners: Mapping[str, str], weights: Weights) -> Weights:
    return {name: weights[partner] for name, partner in partners.items()}


def _transposed(name: str, axes: tuple[int, int], weights: Weights) -> Weights:
    return {name: weights[name].swapaxes(*axes)}


def _negated(name: str, weights: Weights) -> Weights:
    return {name: -weights[name]}


def _swapped_rows(axes: Mapping[str, int], rows: list[int], weights: Weights) -> Weights:
    moved = {name: weights[name].copy() for name in axes}
    for name, axis in axes.items():
        table = np.moveaxis(moved[name], axis, 0)
        table[rows] = table[rows[::-1]]
    return moved


def _layer(name: str) -> str:
    return name.rpartition(".")[0]


class Candidates:
    """The moves that are worth trying on a model of these shapes."""

    def __init__(self, weights: Weights, widths: set[int], rows: Mapping[str, set[int]]) -> None:
        self.shapes = {name: array.shape for name, array in weights.items()}
        self.widths = widths
        self.rows = rows

    def _exchange(self, words: str, partners: dict[str, str]) -> Iterator[Move]:
        if partners and all(self.shapes[name] == self.shapes.get(other) for name, other in partners.items()):
            both = {**partners, **{other: name for name, other in partners.items()}}
            yield Move(frozenset(both.items()), words, partial(_exchanged, both), Kind.PAIRED)

    def _under(self, prefix: str) -> list[str]:
        return [name for name in self.shapes if f"{name}.".startswith(f"{prefix}.")]

    def _by_name(self, name: str) -> Iterator[Move]:
        layer = _layer(name)
        backward = [other for other in self.shapes if _layer(other) == layer and other.endswith("_reverse")]
        directions = {other[: -len("_reverse")]: other for other in backward if other[:-8] in self.shapes}
        yield from self._exchange(f"swap the two directions of {layer or 'the network'}", directions)
        for one, other in _OPPOSITES:
            part = re.compile(rf"(?<![a-z]){one}(?![a-z])")
            renamed = {weight: part.sub(other, weight) for weight in self.shapes if part.search(weight)}
            partners = {weight: partner for weight, partner in renamed.items() if partner in self.shapes}
            if name in partners or name in partners.values():
                yield from self._exchange(f"swap the weights named {one} and {other}", partners)

    def _siblings(self, name: str) -> Iterator[Move]:
        parts = name.split(".")
        for depth in range(len(parts), 0, -1):
            prefix = ".".join(parts[:depth])
            prefixes = dict.fromkeys(".".join(other.split(".")[:depth]) for other in self.shapes)
            for other in prefixes:
                alike = _layer(other) == _layer(prefix) and len(self._under(other)) == len(
                    self._under(prefix)
                )
                if alike and other != prefix:
                    partners = {weight: other + weight[len(prefix) :] for weight in self._under(prefix)}
                    yield from self._exchange("swap {} with {}".format(*sorted([prefix, other])), partners)

    def _companions(self, name: str, axis: int) -> Iterator[dict[str, int]]:
        """The axes that may move with this one: a bias's, all of that size in the layer, or none."""
        size = self.shapes[name][axis]
        top_level = [other for other in self.shapes if not _layer(other)]
        for family in self._under(name), self._under(_layer(name)) or top_level:
            axes = {}
            for other in family:
                fitting = [at for at, length in enumerate(self.shapes[other]) if length == size]
                if fitting and other != name:
                    axes[other] = axis if axis in fitting else fitting[-1]
            yield {name: axis, **{other: at for other, at in axes.items() if len(self.shapes[other]) == 1}}
            yield {name: axis, **axes}
        yield {name: axis}

    def _marks(self, name: str) -> Iterator[Move]:
        if name not in self.rows:
            return
        size = self.shapes[name][0]
        rows = [row for row in sorted(self.rows[name]) if row < _MARKS]
        rows += [row - size for row in sorted(self.rows[name]) if _MARKS <= row >= size - _MARKS]
        tables = {other: shape.index(size) for other, shape in self.shapes.items() if size in shape}
        for one, other in combinations(rows, 2):
            for axes in {name: 0}, tables:
                key = frozenset(axes.items()), one, other
                words = f"swap rows {one} and {other} of {listed(list(axes))}"
                yield Move(key, words, partial(_swapped_rows, axes, [one, other]), Kind.PAIRED)

    def of(self, name: str, seen: Sequence[Order]) -> Iterator[Move]:
        """`seen` holds orders in which the twin's tensors were found to have the original's values."""
        shape = self.shapes[name]
        yield from self._by_name(name)
        for axis, size in enumerate(shape):
            orders = [*_orders(size, self.widths), *(order for order in seen if len(order.places) == size)]
            for order in orders if size > 1 else ():
                for axes in self._companions(name, axis):
                    key = frozenset(axes.items()), ((order.places + 1) * order.signs).tobytes()
                    words = f"{order.verb} axis {axis} of {listed(list(axes))}"
                    yield Move(key, words, partial(_reordered, axes, order), order.kind)
        for pair in combinations(range(len(shape)), 2):
            if shape[pair[0]] == shape[pair[1]] > 1:
                yield Move((name, pair), f"transpose {name}", partial(_transposed, name, pair))
        if len(shape) > 1:
            yield Move((name, "negated"), f"negate {name}", partial(_negated, name))
        yield from self._siblings(name)
        yield from self._marks(name)
