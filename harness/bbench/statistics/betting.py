"""Tests that stay valid however often one looks. They take the seeds in order.

Each bets on every seed in turn, from a wealth of 1, at odds that are fair or worse if its hypothesis is true.
The chance that the wealth ever reaches 1/p is then at most p (Ville's inequality).
"""

import numpy as np
from numpy.typing import NDArray

from bbench.statistics.samples import Floats
from bbench.statistics.significance import Direction

MARGIN = 0.1  # of a lean: LLP 0.5 ± 0.05, and signed Colless ±0.1
_BOLDNESS = 2.0 ** np.arange(6)
#: Shares of the largest stake that cannot ruin, and the part of the wealth that bets each. The best stake is
#: the largest while the seeds' spread is under 0.3, and a tenth of it when they are all −1 or 1.
_STAKES, _PARTS = np.array([0.95, 0.6, 0.3, 0.1]), np.array([0.55, 0.25, 0.13, 0.07])
#: The same for an interval. The whole stake is best where seeds vary little, as they mostly do.
_INTERVAL_STAKES, _INTERVAL_PARTS = np.array([1, 0.7, 0.35, 0.1]), np.array([0.75, 0.12, 0.08, 0.05])


def _grown(logs: Floats) -> Floats:
    return np.exp(np.minimum(np.cumsum(logs, axis=0), 600))


def _wealth(x: Floats) -> Floats:
    """After each seed, from betting that x [seed, ...] is positive. 1 + tanh has mean 1 if x is symmetric."""
    return _grown(np.log(2) - np.logaddexp(0, -2 * _BOLDNESS * x[..., None])).mean(axis=-1)


def _p(wealth: float) -> float:
    return 1 / max(float(wealth), 1)


def direction(leans: Floats) -> Direction:
    """Test that leans [seed, metric] centre on zero. Each side has half the wealth."""
    wealth = _wealth(np.stack([-leans, leans], axis=1)) / 2  # [seed, side, metric]
    total = wealth.mean(axis=2)
    seed, side = np.unravel_index(total.argmax(), total.shape)
    metric = int(wealth[seed, side].argmax())
    against = _p(wealth[-1, 1 - side, 1 - metric]) if leans.shape[1] > 1 else 1.0
    sign = 2 * int(side) - 1
    lasting = sign * leans[:, metric].sum() > 0  # an early lead counts only while the mean is on its side
    return Direction(_p(total.max()) if lasting else 1.0, metric, sign, against)


def mirror_p(d: Floats, present: NDArray[np.bool_], unknown: Floats) -> float:
    """Bet that each seed's surplus points the way of those before it. A seed that is not present loses.

    `unknown` bounds the norm of what each seed's lost sentences would add. They count against the bet.
    """
    before = np.cumsum(d, axis=0) - d
    along = np.einsum("ij,ij->i", d, before) / np.maximum(np.linalg.norm(before, axis=1), 1e-300) - unknown
    norms = np.linalg.norm(d, axis=1) + np.sign(along) * unknown
    cosines = np.full(len(present), -1.0)
    cosines[present] = along / np.maximum(norms, np.maximum(np.abs(along), 1e-300))
    return _p(_wealth(cosines).max())


def inside_margin(leans: Floats) -> bool:
    """Whether, for each metric of leans [seed, metric], a mean at or past either margin is rejected at 5%.

    It assumes only that they lie between −1 and 1, so it allows for a mode that no seed has met yet
    (Waudby-Smith and Ramdas).
    """
    both = np.concatenate([leans, -leans], axis=1)
    wealth = _grown(np.log1p(_STAKES / (1 - MARGIN) * (MARGIN - both[..., None]))) @ _PARTS
    return bool((wealth.max(axis=0) >= 20).all() and (both.mean(axis=0) < MARGIN).all())


def _lowest_mean(heights: Floats, alpha: float) -> float:
    """The largest mean that a bet on values of 0 or more rejects as too low."""
    low, high = 0.0, float(heights.mean())
    for _ in range(40 if high > 0 else 0):
        middle = (low + high) / 2
        gains = 1 + _INTERVAL_STAKES * (heights[:, None] / middle - 1)
        wealth = _grown(np.log(np.maximum(gains, 1e-300)))[-1] @ _INTERVAL_PARTS
        low, high = (middle, high) if wealth >= 1 / alpha else (low, middle)
    return low


def interval(values: Floats, limits: tuple[float, float], alpha: float) -> tuple[float, float]:
    """For the mean over seeds. It assumes only the limits, so it allows for a mode that no seed has met."""
    low, high = limits
    values = np.clip(values, low, high)
    return low + _lowest_mean(values - low, alpha / 2), high - _lowest_mean(high - values, alpha / 2)


def seeds_for_margin(mean: float, spread: float) -> float:
    """Roughly how many `inside_margin` takes."""
    gap, stakes = MARGIN - abs(mean), _STAKES / (1 - MARGIN)
    growth = float((stakes * gap - stakes**2 * (spread**2 + gap**2) / 2).max())
    return float(np.log(40)) / growth if gap > 0 and growth > 0 else np.inf
