"""Many trees in two arrays, so that a large test set is held and measured without an object for each span."""

import base64
import zlib
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import chain, pairwise
from math import nan
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bbench.trees.metrics import METRICS, Node, Shape, mean_of, ratio_sum, shape
from bbench.trees.tree import Span, Tree

Integers = NDArray[np.int64]
_TYPE = np.dtype("<u2")


@lru_cache(maxsize=4096)
def _tree(spans: tuple[Span, ...]) -> Tree:
    return Tree.from_spans(spans)


def span_keys(owners: Integers, starts: NDArray[Any], ends: NDArray[Any]) -> Integers:
    """A number for each span and its tree. With parents first, they rise through a forest."""
    return owners << 32 | starts.astype(np.int64) << 16 | 0xFFFF - ends


class Forest:
    """A sequence of trees, each as its `Tree.spans`. Two are equal when their trees are."""

    __slots__ = ("_counts", "_spans")

    def __init__(self, counts: bytes, spans: bytes) -> None:
        self._counts, self._spans = counts, spans

    @classmethod
    def of(cls, trees: "Forest | Iterable[Tree | Sequence[Sequence[int]]] | None") -> "Forest":
        if isinstance(trees, Forest):
            return trees
        lists = [tree.spans if isinstance(tree, Tree) else tree for tree in trees or ()]
        spans = list(chain.from_iterable(lists))
        numbers = list(chain.from_iterable(spans))
        if set(map(len, spans)) - {2} or set(map(type, numbers)) - {int} or min(numbers, default=0) < 0:
            raise ValueError("a span is a pair of whole numbers")
        return cls(np.array(list(map(len, lists)), _TYPE).tobytes(), np.array(numbers, _TYPE).tobytes())

    @classmethod
    def of_keys(cls, keys: Integers, trees: int) -> Self:
        """From `span_keys` in any order. A span that is repeated counts once."""
        keys = np.sort(keys)
        keys = keys[np.diff(keys, prepend=-1) > 0]
        counts = np.bincount(keys >> 32, minlength=trees)
        spans = np.stack([keys >> 16 & 0xFFFF, 0xFFFF - (keys & 0xFFFF)], axis=1)
        return cls(counts.astype(_TYPE).tobytes(), spans.astype(_TYPE).tobytes())

    def packed(self) -> list[str]:
        return [base64.b64encode(zlib.compress(own, 3)).decode() for own in (self._counts, self._spans)]

    @classmethod
    def unpacked(cls, counts: str, spans: str) -> Self:
        return cls(*(zlib.decompress(base64.b64decode(own)) for own in (counts, spans)))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Forest) and (self._counts, self._spans) == (other._counts, other._spans)

    def __hash__(self) -> int:
        return hash((self._counts, self._spans))

    def __len__(self) -> int:
        return len(self._counts) // _TYPE.itemsize

    @property
    def counts(self) -> Integers:
        """Of each tree's spans."""
        return np.frombuffer(self._counts, _TYPE).astype(np.int64)

    @property
    def spans(self) -> NDArray[np.int32]:
        """[start or end, span], one tree after another."""
        return np.frombuffer(self._spans, _TYPE).reshape(-1, 2).T.astype(np.int32, order="C")

    @property
    def owners(self) -> Integers:
        """Each span's tree."""
        return np.repeat(np.arange(len(self)), self.counts)

    @property
    def keys(self) -> Integers:
        return span_keys(self.owners, *self.spans)

    @property
    def lengths(self) -> Integers:
        counts = self.counts
        lengths = np.ones_like(counts)
        lengths[counts > 0] = np.frombuffer(self._spans, _TYPE)[
            2 * (counts.cumsum() - counts)[counts > 0] + 1
        ]
        return lengths

    def __getitem__(self, at: int) -> tuple[Span, ...]:
        counts = np.frombuffer(self._counts, _TYPE)
        first = int(counts[:at].sum())
        spans = np.frombuffer(self._spans, _TYPE).reshape(-1, 2)[first : first + int(counts[at])]
        return tuple(map(tuple, spans.tolist()))

    def __iter__(self) -> Iterator[tuple[Span, ...]]:
        spans = tuple(zip(*self.spans.tolist(), strict=True))
        return (spans[first:last] for first, last in pairwise([0, *self.counts.cumsum().tolist()]))

    def without(self, places: Sequence[int]) -> "Forest":
        """With no span in those trees, which then have no shape."""
        lacking = set(places)
        return Forest.of(() if at in lacking else spans for at, spans in enumerate(self)) if places else self

    def mirror(self) -> "Forest":
        """Each tree read from right to left."""
        starts, ends = self.spans
        owners = self.owners
        lengths = self.lengths[owners]
        return Forest.of_keys(span_keys(owners, lengths - ends, lengths - starts), len(self))

    def lists(self) -> list[list[list[int]]]:
        return [list(map(list, spans)) for spans in self]

    def tree(self, at: int) -> Tree:
        return _tree(self[at])

    def trees(self) -> Iterator[Tree]:
        return map(_tree, self)


def leans(measured: Shape) -> tuple[float, float]:
    """LLP and signed Colless, both from −1 to 1. They are exact before they are rounded, so leans that cancel
    give exactly 0. NaN stands for no LLP."""
    llp = measured.llp
    left_leaves = nan if llp is None else (2 * llp.numerator - llp.denominator) / llp.denominator
    return left_leaves, float(measured.signed_colless)


def _exact_sum(over: NDArray[Any], under: NDArray[Any]) -> Fraction:
    """Of many ratios of small whole numbers."""
    sums = np.bincount(under, over)
    return ratio_sum([(int(sums[at]), at) for at in np.flatnonzero(sums).tolist()])


def _measure_binary(forest: Forest) -> tuple[Shape, NDArray[np.float64]]:
    """What `metrics.shape` and `mean_of` give, for all the trees at once."""
    (starts, ends), owners, lengths = forest.spans, forest.owners, forest.lengths
    sizes, shaped = ends - starts, lengths > 2
    left = np.ones_like(sizes)  # a left child that is no leaf is the next span, and starts with its parent
    np.copyto(left[:-1], sizes[1:], where=(starts[1:] == starts[:-1]) & (owners[1:] == owners[:-1]))
    kept = shaped[owners]
    owners, sizes, left = (shaped.cumsum() - 1)[owners[kept]], sizes[kept], left[kept]
    nodes = Node(lengths[shaped][owners], sizes, left, sizes - 2 * left, 1)
    terms = {name: metric.term(nodes) for name, metric in METRICS.items()}
    mean = Shape(*(_exact_sum(*term) / int(shaped.sum()) for term in terms.values()))
    # A tree's nodes share the denominators of the two indices, so their sums are exact.
    (leaves, inner), (signed, largest) = (
        (np.bincount(owners, over), under[sizes == nodes.n])
        for over, under in (terms["llp"], terms["signed_colless"])
    )
    return mean, np.stack([(2 * leaves - inner) / inner, signed / largest], axis=1)


def measured(forest: Forest) -> tuple[Shape, NDArray[np.float64]] | None:
    """The mean shape, and the leans [tree, index], of the trees that have a shape."""
    if len(forest) > 20 and (forest.counts == forest.lengths - 1).all() and (forest.lengths > 2).any():
        return _measure_binary(forest)
    shapes = [own for tree in forest.trees() if (own := shape(tree))]
    mean = mean_of(shapes)
    return (mean, np.array(list(map(leans, shapes)))) if mean else None


def compact(codes: NDArray[Any]) -> tuple[Integers, Integers]:
    """The distinct codes, and each one's place among them. A table is quicker than a sort where it fits."""
    if codes.max(initial=0) > 8 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (present.cumsum() - 1)[codes]
