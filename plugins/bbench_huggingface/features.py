"""Distances between neighbouring words (Kim et al. 2020), from two arrays [gap, ...] to one [gap]."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _cosine(a: Floats, b: Floats) -> Floats:
    """From 0 for one direction to 1 for opposite ones."""
    norms = np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1)
    return (1 - (a * b).sum(axis=-1) / np.maximum(norms, 1e-300)) / 2


def _hellinger(p: Floats, q: Floats) -> Floats:
    return (np.linalg.norm(np.sqrt(p) - np.sqrt(q), axis=-1) / np.sqrt(2)).mean(axis=-1)


def _jensen_shannon(p: Floats, q: Floats) -> Floats:
    from scipy.special import rel_entr

    divergence = (rel_entr(p, (p + q) / 2) + rel_entr(q, (p + q) / 2)).sum(axis=-1) / 2
    return np.sqrt(np.maximum(divergence, 0)).mean(axis=-1)


#: Of states [gap, size].
OF_STATES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "l2": lambda a, b: np.linalg.norm(a - b, axis=-1),
    "l1": lambda a, b: np.abs(a - b).sum(axis=-1),
    "cosine": _cosine,
}
#: Of attention [gap, head, target], as a mean over the heads.
OF_ATTENTION: dict[str, Callable[[Floats, Floats], Floats]] = {
    "hellinger": _hellinger,
    "jsd": _jensen_shannon,
}


def tilted(gaps: Floats, bias: float) -> Floats:
    """Add `bias` times the mean at the first gap, falling in a straight line to nothing at the last."""
    return gaps + bias * gaps.mean() * np.linspace(1, 0, len(gaps)) if len(gaps) else gaps
