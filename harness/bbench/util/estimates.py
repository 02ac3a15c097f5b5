"""Means, with their standard errors and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import fsum, lcm, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

MOST_BLOCKS = 32
_BLOCK_SIZE = 200  # sentences, which is several documents


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds and its standard error; None where there are too few values."""

    mean: float | None
    se: float | None


def exact_mean(values: Sequence[Fraction | float]) -> Fraction:
    ratios = [value.as_integer_ratio() for value in values]
    common = lcm(*{under for _, under in ratios})  # adding Fractions one by one is slow
    return Fraction(sum(over * (common // under) for over, under in ratios), common * len(ratios))


def estimate(values: Sequence[Fraction | float]) -> Estimate:
    if (n := len(values)) == 0:
        return Estimate(None, None)
    mean = float(exact_mean(values))
    squares = sum((float(value) - mean) ** 2 for value in values)
    return Estimate(mean, sqrt(squares / (n - 1) / n) if n > 1 else None)


@dataclass(frozen=True)
class Difference:
    """A mean with its standard error and its 95% interval."""

    mean: float
    se: float | None
    interval: tuple[float, float] | None


EXACT_ZERO = Difference(0.0, 0.0, (0.0, 0.0))


def first_copies(keys: ArrayLike) -> NDArray[np.bool_]:
    """Whether each key is the first of its value."""
    firsts = np.zeros(np.shape(keys), dtype=bool)
    firsts[np.unique(keys, return_index=True)[1]] = True
    return firsts


def blocks(sentences: int, fewest: int = 5) -> NDArray[np.int64]:
    """Each sentence's block of neighbours. Blocks stand in for documents, whose sentences are alike.

    Few and long ones cost power, but with more than five an interval on a dozen documents covers too little.
    """
    count = min(max(sentences // _BLOCK_SIZE, fewest), MOST_BLOCKS, sentences)
    return np.arange(sentences) * count // sentences


class Error(NamedTuple):
    se: float
    freedom: float  # its degrees of freedom

    def reach(self, level: float) -> float:
        """How far a one-sided bound at this level lies from the mean."""
        from scipy.special import stdtrit

        return float(stdtrit(self.freedom, level)) * self.se


def _crossed(values: NDArray[np.float64]) -> Error:
    """Rows and columns are crossed random effects. An axis of length 1 is taken as fixed."""
    if 1 in values.shape:
        return Error(float(values.std(ddof=1)) / sqrt(values.size), values.size - 1)
    height, width = values.shape
    rows, columns = values.mean(axis=1), values.mean(axis=0)
    squares = float(np.square(values - rows[:, None] - columns + values.mean()).sum())
    residual = squares / (height - 1) / (width - 1) / values.size
    by_row = max(float(rows.var(ddof=1)) / height, residual)
    variance = by_row + max(float(columns.var(ddof=1)) / width - residual, 0)
    if by_row < 1e-20:
        return Error(sqrt(variance), width - 1)
    # Satterthwaite's formula, which squares these shares, would cover too little where effects are skewed.
    share = by_row / variance
    return Error(sqrt(variance), 1 / (share / (height - 1) + (1 - share) / (min(height, width) - 1)))


def errors(values: NDArray[np.float64]) -> tuple[Error, Error]:
    """Of the mean of [seed, sentence], over single sentences and over blocks of them. Use the worse one.

    The sentences are distinct, and in their file's order. Blocks alone may agree by chance.
    """
    sentences = values.shape[1]
    starts, rows = np.flatnonzero(first_copies(blocks(sentences))), values.mean(axis=1, keepdims=True)
    by_block = rows + np.add.reduceat(values - rows, starts, axis=1) * len(starts) / sentences
    return _crossed(values), _crossed(by_block)


def difference(
    values: ArrayLike,
    limits: tuple[float, float],
    *,
    deterministic: bool = False,
    mean: float | None = None,
    alpha: float = 0.05,
) -> Difference:
    """The mean of values [seed] or [seed, sentence], which lie within `limits`.

    `deterministic` says that all seeds give the same values. `alpha` is the chance that the interval misses.
    `mean` is the one to report, which may count repeated sentences that the values leave out. The interval
    then reaches as far beyond it as beyond their own.
    """
    table = np.array(values, dtype=np.float64)
    table = table.reshape(len(table), -1)[: 1 if deterministic else None]
    centre = fsum(table.flat) / table.size
    mean = centre if mean is None else mean
    if table.size == 1 or (len(table) == 1 and not deterministic):
        return Difference(mean, None, None)
    found = errors(table)
    se, reach = max(found).se, max(error.reach(1 - alpha / 2) for error in found)
    lower, upper = (mean, mean) if abs(centre - mean) < 1e-12 else sorted((centre, mean))
    low, high = lower - reach, upper + reach
    agreeing = np.mean(np.abs(table - np.median(table)) < 1e-12)
    seeds, sentences = table.shape
    if agreeing == 1 or (agreeing > 0.7 and sentences > 1):
        # Their spread says little. Leave room for a share of other values that is too rare to have been seen.
        unseen = 1 - (alpha / 2) ** (1 / (sentences if sentences > 1 else seeds))
        low, high = (
            min(low, lower + unseen * (limits[0] - lower)),
            max(high, upper + unseen * (limits[1] - upper)),
        )
    if sentences > 1:
        low, high = max(low, limits[0]), min(high, limits[1])
    return Difference(mean, se if se > 1e-12 else 0.0, (low, high))
