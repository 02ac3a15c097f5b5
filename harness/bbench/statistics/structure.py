"""Whether trees hold more than a habit: by their excess over gold trees, or by the consistency of seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bbench.statistics.samples import Floats
from bbench.trees.f1 import Tally, all_matches
from bbench.trees.forest import Forest, Integers
from bbench.trees.same_shape import SameShape
from bbench.util.estimates import Difference, difference

SMALL = 0.05  # of F1


@dataclass(frozen=True, eq=False)
class Measure:
    """F1 beyond what shape earns."""

    table: Floats  # [seed or pair of seeds, sentence]; the rows are independent
    lost: int = 0  # rows that were planned too
    deterministic: bool = False
    built_in: bool = False  # it may be above 0 for a reason that is not structure
    gold: bool = False  # it is against gold trees, and not between seeds

    def _difference(self, alpha: float, fill: int | None = None) -> Difference:
        filled = np.full((0 if fill is None else self.lost, self.table.shape[1]), fill, dtype=float)
        table = np.concatenate([self.table, filled])
        return difference(table, (-1, 1), deterministic=self.deterministic, alpha=alpha)

    @cached_property
    def estimate(self) -> Difference:
        return self._difference(0.05)

    def above_zero(self, alpha: float) -> bool:
        """Even if the lost seeds had found nothing."""
        intervals = [self._difference(alpha, fill).interval for fill in (None, 0)]
        return not self.built_in and all(found and found[0] > 0 for found in intervals)

    @property
    def small(self) -> bool:
        """Even if the lost seeds had found everything."""
        intervals = [self.estimate.interval, self._difference(0.05, 1).interval]
        return all(found and found[1] < SMALL for found in intervals)


def comparable(lengths: Integers, distinct: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The distinct sentences whose length another of them has. Only they have a same-shape baseline."""
    return distinct & (np.bincount(lengths, distinct)[lengths] > 1)


def agreement(one: Forest, other: Forest, kept: NDArray[np.bool_]) -> tuple[Floats, float]:
    """Two runs' F1 with each other beyond shape, as a share for each kept sentence; and their plain F1."""
    tally, same_shape, matched = Tally(), SameShape(), all_matches(one, other)
    tally.add_all(one, other, matched)
    same_shape.add_all(one, other, matched)
    return same_shape.among(kept).shares["sentence"], float(tally.shares(kept)["sentence"].mean())


def showing(measures: Sequence[Measure]) -> list[Measure]:
    """Any one can show structure, so they share a risk of 5%. None is laxer than its printed 95% interval."""
    return [measure for measure in measures if measure.above_zero(0.1 / max(len(measures), 2))]


def finds_structure(measures: Sequence[Measure]) -> bool | None:
    if showing(measures):
        return True
    return False if measures and all(measure.small for measure in measures) else None
