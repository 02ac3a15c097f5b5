"""Means, with their standard errors and intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import lcm, sqrt


@dataclass(frozen=True)
class Estimate:
    """A mean over seeds and its standard error; None where there are too few values."""

    mean: float | None
    se: float | None


def estimate(values: Sequence[Fraction | float]) -> Estimate:
    n, ratios = len(values), [value.as_integer_ratio() for value in values]
    if n == 0:
        return Estimate(None, None)
    common = lcm(*(under for _, under in ratios))  # adding Fractions one by one is slow
    mean = sum(over * (common // under) for over, under in ratios) / (common * n)
    squares = sum((float(value) - mean) ** 2 for value in values)
    return Estimate(mean, sqrt(squares / (n - 1) / n) if n > 1 else None)


@dataclass(frozen=True)
class Difference:
    mean: float
    se: float | None
    interval: tuple[float, float] | None  # 95%, by Student's t over seeds


def difference(value: Estimate, seeds: int) -> Difference:
    """From the estimate of differences that are paired by seed."""
    from scipy.special import stdtrit

    mean = value.mean or 0.0
    if value.se is None:
        return Difference(mean, None, None)
    reach = float(stdtrit(seeds - 1, 0.975)) * value.se
    return Difference(mean, value.se, (mean - reach, mean + reach))
