"""The sign-flip test behind both the direction test and the mirror test, and Holm's correction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from math import ceil

import numpy as np
from numpy.typing import NDArray

from bbench.trees.tree import Tree
from bbench.util.seeding import stream

ALPHA = 0.025  # for each of the two tests, so 5% together
_BLOCK, _TILE = 2**12, 32  # draws and seeds at a time
_FEWEST_DRAWS = 2**15
_PLENTY = 1000  # flips that reach the statistic: p is then known to 3%, so drawing stops


def draws_for(threshold: float) -> int:
    """Enough random sign flips to resolve p-values around `threshold`."""
    return _BLOCK * ceil(max(_FEWEST_DRAWS, 20 / threshold) / _BLOCK)


@lru_cache(maxsize=64)
def _sign_tile(block: int, tile: int) -> NDArray[np.float64]:
    return stream(block, f"sign flips {tile}").choice([-1.0, 1.0], size=(_TILE, _BLOCK))


def _random_sums(d: NDArray[np.float64], draws: int) -> Iterator[NDArray[np.float64]]:
    """Blocks [feature, draw] of the sum of d's rows under random signs, the same ones every time."""
    for block in range(draws // _BLOCK):
        parts = enumerate(d[first : first + _TILE] for first in range(0, len(d), _TILE))
        yield reduce(np.add, (part.T @ _sign_tile(block, tile)[: len(part)] for tile, part in parts))


def _all_sums(d: NDArray[np.float64]) -> Iterator[NDArray[np.float64]]:
    for first in range(0, 2 ** len(d), _BLOCK):
        codes = np.arange(first, min(first + _BLOCK, 2 ** len(d)))
        yield d.T @ ((codes >> np.arange(len(d))[:, None] & 1) * 2.0 - 1)


def sign_flip_p(d: NDArray[np.float64], draws: int) -> float:
    """The chance of a ‖Σ d‖² this large if each row of d [seed, feature] were as likely as its negation."""
    d = d[d.any(axis=1)]
    seeds = len(d)
    if seeds == 0:
        return 1.0
    if d.shape[1] > seeds:
        d = np.linalg.qr(d.T).R.T  # a rotation: every norm stays, with fewer features
    # Flips that tie with the observed statistic must count, whatever the rounding.
    observed = np.square(d.sum(axis=0)).sum() - 1e-9 * np.square(d).sum()
    exact = 2**seeds <= draws
    reached = tried = 0
    for sums in _all_sums(d) if exact else _random_sums(d, draws):
        reached += int(np.count_nonzero(np.einsum("ij,ij->j", sums, sums) >= observed))
        tried += sums.shape[1]
        if reached >= _PLENTY and not exact:
            break
    return float(reached / tried if exact else (reached + 1) / (tried + 1))


def direction_p(leans: Sequence[Fraction], draws: int) -> float:
    """Two-sided test that the seeds' leans centre on zero. They are exact, so no lean is exactly 0."""
    return sign_flip_p(np.array(leans, dtype=np.float64).reshape(-1, 1), draws)


def mirror_p(trees_by_seed: Sequence[Sequence[Tree]], draws: int) -> float:
    """Test that every tree is as likely as its mirror image."""
    surpluses = []
    for trees in trees_by_seed:
        surplus: Counter[tuple[int, int, int]] = Counter()
        for tree in trees:
            n = tree.length
            for start, end in tree.spans:
                # A span and its mirror image carry the same number with opposite signs: keep the left one.
                if start + end < n:
                    surplus[n, start, end] += 1
                elif start + end > n:
                    surplus[n, n - end, n - start] -= 1
        surpluses.append(surplus)
    column = {span: at for at, span in enumerate(sorted(set().union(*surpluses)))}
    d = np.zeros((len(surpluses), len(column)))
    for row, surplus in zip(d, surpluses, strict=True):
        row[[column[span] for span in surplus]] = list(surplus.values())
    return sign_flip_p(d, draws)


def holm(p_values: Sequence[float], alpha: float = ALPHA) -> list[bool]:
    """Which of a family of tests reject, with at most `alpha` chance of any false alarm."""
    rejected = [False] * len(p_values)
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        if p_values[at] > alpha / (len(p_values) - rank):
            break
        rejected[at] = True
    return rejected
