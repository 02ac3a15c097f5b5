"""One seed's trees, reduced to what the tests read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from math import nan, sqrt

import numpy as np
from numpy.typing import NDArray

from bbench.trees.metrics import Shape, mean_of, shape
from bbench.trees.tree import Tree
from bbench.util.estimates import Estimate, estimate

#: The two indices of direction. A lean is one of them scaled to run from −1, fully left, to 1.
INDICES = ("llp", "signed_colless")
Floats = NDArray[np.float64]


def leans(measured: Shape) -> tuple[float, float]:
    """They are exact before they are rounded, so leans that cancel give exactly 0. NaN stands for no LLP."""
    llp: Fraction | None = measured.llp
    left_leaves = nan if llp is None else (2 * llp.numerator - llp.denominator) / llp.denominator
    return left_leaves, float(measured.signed_colless)


@dataclass(frozen=True)
class Sample:
    """It covers the test sentences that have a shape."""

    mean: Shape
    lengths: NDArray[np.int64]  # of each tree
    by_sentence: Floats  # [sentence, index]: the leans
    #: A number for each span that is off centre, which the span's mirror image has with the other sign.
    spans: NDArray[np.int64]
    owners: NDArray[np.int64]  # the sentence of each

    def joined(self, twin: "Sample") -> "Sample":
        """With the same seed's trees for the reversed sentences. A fair parser's leans cancel in it."""
        mean = mean_of([self.mean, twin.mean])
        assert mean
        lengths, spans, owners = (
            np.concatenate([getattr(self, name), getattr(twin, name)])
            for name in ("lengths", "spans", "owners")
        )
        return Sample(mean, lengths, (self.by_sentence + twin.by_sentence) / 2, spans, owners)

    @property
    def largest_surplus(self) -> float:
        """A bound on the norm of any seed's row of `surpluses`, on these sentences."""
        return sqrt(sum(count**2 * (n - 2) for n, count in Counter(self.lengths.tolist()).items()))


@lru_cache(maxsize=4096)
def _read(tree: Tree) -> tuple[Shape, tuple[float, float], list[int]]:
    n, measured = tree.length, shape(tree)
    assert measured
    spans = [
        (n * 2**16 + start) * 2**16 + end if start + end < n else -((n * 2**16 + n - end) * 2**16 + n - start)
        for start, end in tree.spans
        if start + end != n
    ]
    return measured, leans(measured), spans


def sample(trees: Iterable[Tree]) -> Sample | None:
    """None if no tree has a shape."""
    if not (shaped := [tree for tree in trees if tree.length > 2]):
        return None
    shapes, by_sentence, spans = zip(*map(_read, shaped), strict=True)
    mean = mean_of(shapes)
    assert mean
    return Sample(
        mean,
        np.array([tree.length for tree in shaped]),
        np.array(by_sentence),
        np.array([span for own in spans for span in own], dtype=np.int64),
        np.array([at for at, own in enumerate(spans) for _ in own], dtype=np.int64),
    )


def surpluses(samples: Sequence[Sample], blocks: int = 0) -> Floats:
    """[seed, span]: how much more often each span occurs than its mirror image, within each length.

    With `blocks`, the rows are so many runs of neighbouring sentences, summed over the seeds.
    """
    spans = np.concatenate([own.spans for own in samples])
    if blocks:
        rows = np.concatenate([own.owners for own in samples]) * blocks // len(samples[0].by_sentence)
    else:
        rows = np.repeat(np.arange(len(samples)), [len(own.spans) for own in samples])
    known, columns = np.unique(np.abs(spans), return_inverse=True)
    size = blocks or len(samples), len(known)
    return (
        np.bincount(rows * len(known) + columns, np.sign(spans), size[0] * size[1])
        .reshape(size)
        .astype(float)
    )


def estimates(shapes: Sequence[Shape], names: Sequence[str] = Shape._fields) -> dict[str, Estimate]:
    """Each metric over seeds. One that some seed lacks is left empty, not averaged over the rest."""
    columns = {name: [getattr(own, name) for own in shapes] for name in names}
    return {
        name: estimate([] if any(value is None for value in values) else values)
        for name, values in columns.items()
    }
