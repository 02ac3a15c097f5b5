"""Level 3: over independent seeds, can the two engines be told apart?"""

from collections.abc import Sequence
from math import inf, log, sqrt

import numpy as np
from scipy import stats

from bbench.fidelity.checks import Check
from bbench.fidelity.trace import Trace
from bbench.trees.metrics import mean_shape

ALPHA = 0.01  # the chance that two equal engines fail a case, shared among its tests (Bonferroni)
POWER = 0.8
SHAPES = {"llp": "LLP", "colless": "Colless", "signed_colless": "signed Colless"}
MOST_WEIGHTS = 20_000  # of one tensor, over all seeds


def _measures(trace: Trace) -> dict[str, float]:
    """A run's numbers. There is one of each for a seed, so they are independent samples."""
    measures = {f"epoch {number} loss": loss for number, loss in enumerate(trace.epoch_losses, 1)}
    for stage, trees in ("untrained", trace.untrained), ("trained", trace.trained):
        if shape := mean_shape(trees):
            measures |= {f"{stage} {label}": float(getattr(shape, key)) for key, label in SHAPES.items()}
    return measures


def _means(quantity: str, ours: Sequence[float], theirs: Sequence[float], alpha: float) -> Check:
    """Welch's test."""
    if min(len(ours), len(theirs)) < 2:
        return Check(quantity, inf, 0, f"{len(ours)} runs native, {len(theirs)} upstream")
    a, b = (float(np.var(side, ddof=1)) / len(side) for side in (ours, theirs))
    freedom = (a + b) ** 2 / (a**2 / (len(ours) - 1) + b**2 / (len(theirs) - 1)) if a + b else 1
    limit, margin = (sqrt(a + b) * float(stats.t.ppf(p, freedom)) for p in (1 - alpha / 2, POWER))
    mean, their_mean = float(np.mean(ours)), float(np.mean(theirs))
    where = f"{mean:.3f} native, {their_mean:.3f} upstream"
    return Check(quantity, abs(mean - their_mean), limit, where, limit + margin)


def _initial_weights(name: str, ours: Sequence[Trace], theirs: Sequence[Trace], alpha: float) -> Check:
    """Kolmogorov and Smirnov's test, on the elements of one tensor: the widest gap between the two CDFs."""
    a, b = (
        np.concatenate([trace.initial[name].ravel()[: MOST_WEIGHTS // len(side) + 1] for trace in side])
        for side in (ours, theirs)
    )
    scale = sqrt(1 / len(a) + 1 / len(b))
    limit, margin = scale * sqrt(-log(alpha / 2) / 2), scale / 2 * float(stats.norm.ppf(POWER))
    gap = float(stats.ks_2samp(a, b, method="asymp").statistic)
    return Check("initial weights", gap, limit, name, limit + margin)


def distribution(ours: Sequence[Trace], theirs: Sequence[Trace]) -> list[Check]:
    """Of the initial weights it reports the tensor that comes nearest to its limit."""
    sides = [[_measures(trace) for trace in side] for side in (ours, theirs)]
    quantities = dict.fromkeys(key for side in sides for measures in side for key in measures)
    alpha = ALPHA / (len(ours[0].initial) + len(quantities))
    weights = [_initial_weights(name, ours, theirs, alpha) for name in ours[0].initial]
    checks = [max(weights, key=lambda check: check.difference / check.limit)]
    for key in quantities:
        a, b = ([measures[key] for measures in side if key in measures] for side in sides)
        checks.append(_means(key, a, b, alpha))
    return checks
