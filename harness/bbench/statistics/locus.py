"""The kind of sentence that a bias lives in. This describes what a test has found, and tests nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bbench.statistics.samples import Floats

_TIMES = 4  # how much larger the lean must be inside the kind than outside it
_CLEAR = 3.5  # standard errors between the two


@dataclass(frozen=True)
class Locus:
    kind: str
    sentences: int
    metric: str
    inside: float  # the metric's mean on those sentences
    outside: float  # and on the others


def locate(leans: Floats, metrics: Sequence[str], kinds: Mapping[str, NDArray[np.bool_]]) -> Locus | None:
    """Of the kinds outside which leans [sentence, metric] nearly vanish, the one that explains them best."""
    found = []
    for kind, members in kinds.items():
        if min(members.sum(), (~members).sum()) < 2:
            continue
        inside, outside = leans[members].mean(axis=0), leans[~members].mean(axis=0)
        spread = (leans - np.where(members[:, None], inside, outside)).std(axis=0, ddof=2)
        error = np.maximum(spread, 1e-9) * np.sqrt(1 / members.sum() + 1 / (~members).sum())
        clarity = np.abs(inside - outside) / error
        at = int(clarity.argmax())
        vanishes = _TIMES * abs(outside[at]) < abs(inside[at]) > 2 * np.abs(outside).max()
        if vanishes and clarity[at] > _CLEAR:
            means = ((it[at] + 1) / 2 if metrics[at] == "llp" else it[at] for it in (inside, outside))
            found.append((clarity[at], Locus(kind, int(members.sum()), metrics[at], *map(float, means))))
    return max(found, key=lambda each: each[0])[1] if found else None
