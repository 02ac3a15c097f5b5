"""The sign-flip test behind both the direction test and the mirror test, and Holm's correction."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from bbench.seeding import stream
from bbench.trees import Tree

ALPHA = 0.025  # for each of the two tests, so 5% together
_BLOCK = 2**12
_FEWEST_DRAWS = 2**15


def draws_for(threshold: float) -> int:
    """Enough random sign flips to resolve p-values around `threshold`."""
    return _BLOCK * ceil(max(_FEWEST_DRAWS, 20 / threshold) / _BLOCK)


@lru_cache(maxsize=16)
def _random_signs(seeds: int, block: int) -> NDArray[np.int8]:
    return stream(block, "sign flips").integers(2, size=(_BLOCK, seeds), dtype=np.int8) * np.int8(2) - 1


def _all_signs(seeds: int) -> Iterator[NDArray[np.int64]]:
    for first in range(0, 2**seeds, _BLOCK):
        codes = np.arange(first, min(first + _BLOCK, 2**seeds))
        yield (codes[:, None] >> np.arange(seeds) & 1) * 2 - 1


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
    blocks = _all_signs(seeds) if exact else (_random_signs(seeds, at) for at in range(draws // _BLOCK))
    reached = 0
    for signs in blocks:
        sums = signs.astype(np.float64) @ d
        reached += int((np.einsum("ij,ij->i", sums, sums) >= observed).sum())
    return reached / 2**seeds if exact else (reached + 1) / (draws + 1)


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
