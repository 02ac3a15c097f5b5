"""The tests for a number of seeds that was fixed beforehand, by sign flips; and Holm's correction."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, reduce
from math import ceil
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bbench.statistics.samples import Floats
from bbench.util.seeding import stream

ALPHA = 0.025  # for each of the two tests, so 5% together
_BLOCK, _TILE = 2**12, 32  # draws and seeds at a time
_FEWEST_DRAWS = 2**15
_PLENTY = 1000  # flips that reach the statistic: p is then known to 3%, so drawing stops


def draws_for(threshold: float) -> int:
    """Enough random sign flips to resolve p-values around `threshold`."""
    return _BLOCK * ceil(max(_FEWEST_DRAWS, 20 / threshold) / _BLOCK)


@lru_cache(maxsize=64)
def _sign_tile(block: int, tile: int) -> Floats:
    return stream(block, f"sign flips {tile}").choice([-1.0, 1.0], size=(_TILE, _BLOCK))


def _random_sums(d: Floats, draws: int) -> Iterator[Floats]:
    """Blocks [feature, draw] of the sum of d's rows under random signs, the same ones every time."""
    for block in range(draws // _BLOCK):
        parts = enumerate(d[first : first + _TILE] for first in range(0, len(d), _TILE))
        yield reduce(np.add, (part.T @ _sign_tile(block, tile)[: len(part)] for tile, part in parts))


def _all_sums(d: Floats) -> Iterator[Floats]:
    for first in range(0, 2 ** len(d), _BLOCK):
        codes = np.arange(first, min(first + _BLOCK, 2 ** len(d)))
        yield d.T @ ((codes >> np.arange(len(d))[:, None] & 1) * 2.0 - 1)


def _share_reaching(d: Floats, draws: int, reached: Callable[[Floats], NDArray[np.bool_]]) -> float:
    """How often Σ d reaches a statistic, if each row of d [seed, feature] is as likely as its negation."""
    exact = 2 ** len(d) <= draws
    count = tried = 0
    for sums in _all_sums(d) if exact else _random_sums(d, draws):
        count += int(np.count_nonzero(reached(sums)))
        tried += sums.shape[1]
        if count >= _PLENTY and not exact:
            break
    return count / tried if exact else (count + 1) / (tried + 1)


class Direction(NamedTuple):
    p: float
    column: int  # the metric that decided
    sign: int  # 1 for right and −1 for left
    against: float = 1.0  # the other metric's own p, if it points the other way


def direction(leans: Floats, draws: int) -> Direction:
    """Test that leans [seed, metric] centre on zero, by the largest of their standardised sums."""
    if not len(leans := leans[leans.any(axis=1)]):
        return Direction(1.0, 0, -1)
    d = leans / np.maximum(np.linalg.norm(leans, axis=0), 1e-300)
    sums = d.sum(axis=0)

    def p(columns: slice) -> float:
        observed = np.abs(sums[columns]).max() - 1e-9  # flips that tie with it must count
        return _share_reaching(d[:, columns], draws, lambda flipped: np.abs(flipped).max(axis=0) >= observed)

    metric = int(np.argmax(np.abs(sums) >= np.abs(sums).max() - 1e-9))
    against = p(slice(1 - metric, 2 - metric)) if len(sums) > 1 and sums.prod() < 0 else 1.0
    return Direction(p(slice(None)), metric, 1 if sums[metric] > 0 else -1, against)


def mirror_p(d: Floats, draws: int, unknown: float = 0) -> float:
    """Test that every span is as likely as its mirror image, by ‖Σ d‖ over the surpluses d [seed, span].

    `unknown` bounds the norm of what lost seeds would add. The result holds whatever that is.
    """
    if not len(d := d[d.any(axis=1)]):
        return 1.0
    if d.shape[1] > len(d):
        squares, axes = np.linalg.eigh(d @ d.T)
        d = axes * np.sqrt(np.maximum(squares, 0))  # a rotation: every norm stays, with fewer features
    observed = max(float(np.linalg.norm(d.sum(axis=0))) - 2 * unknown, 0) ** 2 - 1e-9 * np.square(d).sum()
    return _share_reaching(d, draws, lambda flipped: np.einsum("ij,ij->j", flipped, flipped) >= observed)


def mirror_p_over_blocks(d: Floats, draws: int, unknown: Floats | None = None) -> float:
    """The same test for the surpluses d [block, span] of a text, by how well its blocks agree.

    Blocks up to two apart may share a document, so their agreement is no evidence. That they are alike also
    widens the statistic's spread, so the p-value is doubled: calibration on ten documents asks for that.
    `unknown` bounds the norm of what lost sentences would add to each block. Less agreement can only raise
    the p-value, so it is that of the least agreement that they allow.
    """
    norms = np.linalg.norm(d, axis=1)
    most = norms if unknown is None else norms + unknown
    agreement = np.triu(d @ d.T - (np.outer(most, most) - np.outer(norms, norms)), 3)
    if not (used := agreement.any(axis=0) | agreement.any(axis=1)).any():
        return 1.0
    agreement = agreement[used][:, used]
    observed = agreement.sum() - 1e-9 * np.abs(agreement).sum()
    share = _share_reaching(
        np.eye(len(agreement)), draws, lambda signs: (signs * (agreement @ signs)).sum(axis=0) >= observed
    )
    return min(2 * share, 1.0)


def holm(p_values: Sequence[float], alpha: float = ALPHA) -> list[bool]:
    """Which of a family of tests reject, with at most `alpha` chance of any false alarm."""
    rejected = [False] * len(p_values)
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[at] > alpha / (len(p_values) - rank):
            break
        rejected[at] = True
    return rejected
