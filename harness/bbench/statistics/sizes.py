"""How large a lean is, by Student's t, and what that supports while the verdict is undecided.

Unlike the verdicts' tests, these intervals assume that no rare kind of seed exists. No gate reads them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from bbench.statistics.betting import MARGIN
from bbench.statistics.samples import LEAN_METRICS, Sample, by_sentence
from bbench.statistics.verdicts import FEWEST_FOR_BALANCE, FEWEST_SEEDS, Evidence, Side
from bbench.util.estimates import EXACT_ZERO, Difference, difference

Provisional = Literal[Side, "small"]
FEWEST_PROVISIONAL = 3  # seeds
_RISK = 0.05


def rare_share(seeds: int) -> float:
    """The commonest kind of seed that this many seeds have a 5% chance to miss."""
    return float(1 - _RISK ** (1 / seeds))


def clearance(size: Difference, side: str) -> float:
    """How far the interval lies beyond 0 on that side. It is negative if the interval holds 0."""
    low, high = size.interval or (size.mean, size.mean)
    return low if side == "right" else -high


def reach(size: Difference) -> float:
    """The largest lean, to either side, that the interval holds."""
    return max(map(abs, size.interval or (size.mean,)))


@dataclass(frozen=True, eq=False)
class Sizes:
    """One cell's lean by each metric, from −1 to 1."""

    samples: Sequence[Sample | None]  # for each planned seed, with None for a lost one
    evidence: Evidence
    over_sentences: bool  # whether the intervals cover the choice of sentences too

    @property
    def seeds(self) -> int:
        return sum(sample is not None for sample in self.samples)

    def _by_metric(self, alpha: float, fill: float | None = None) -> dict[str, Difference]:
        """With all that is lost leaning by `fill`, or else left out."""
        if not self.seeds:
            return {}
        kept = [sample for sample in self.samples if sample or fill is not None]
        by_seed = np.array([sample.lean(fill) if sample else (fill, fill) for sample in kept])
        table = by_seed[:, None]
        if self.over_sentences:
            leans, distinct = by_sentence(kept, fill)
            table = leans[:, distinct] if distinct.any() else table
        sizes = {}
        for metric in self.evidence.leans:
            column = LEAN_METRICS.index(metric)
            size = difference(
                table[..., column],
                (-1, 1),
                deterministic=self.evidence.design.deterministic,
                mean=float(by_seed[:, column].mean()),
                alpha=alpha,
            )
            if size.interval:
                size = replace(size, interval=(max(size.interval[0], -1.0), min(size.interval[1], 1.0)))
            sizes[metric] = size
        return sizes

    @cached_property
    def estimates(self) -> dict[str, Difference]:
        """With 95% intervals."""
        if self.evidence.by_construction:
            return dict.fromkeys(self.evidence.leans, EXACT_ZERO)
        return self._by_metric(_RISK)

    def _has_sentences(self, fewest: int) -> bool:
        """Where they are a sample, it takes as many as a verdict does. Only the seeds get an assumption."""
        sample = next(filter(None, self.samples))
        return not self.evidence.design.sampled or sample.unrepeated.sum() >= fewest

    @cached_property
    def _corrected(self) -> list[dict[str, Difference]]:
        """For the metrics and the corpora: as it is, and with all that is lost leaning to each side."""
        evidence = self.evidence
        alpha = _RISK / len(evidence.leans) / evidence.design.family
        lacking = self.seeds < len(self.samples) or evidence.lost_sentences
        return [self._by_metric(alpha, fill) for fill in ((None, -1, 1) if lacking else (None,))]

    def may_lean(self, side: str) -> bool:
        """Whether its test shows a lean to that side, or what it lost could give it one."""
        evidence = self.evidence
        if evidence.verdict == side or side in evidence.possible:
            return True
        if len(self.samples) < FEWEST_PROVISIONAL or evidence.by_construction:
            return False
        if not evidence.leans:
            return evidence.lost > 0
        return any(clearance(size, side) > 0 for case in self._corrected[1:] for size in case.values())

    @cached_property
    def provisional(self) -> Provisional | None:
        """What the intervals support, corrected for the metrics and the corpora, whatever was lost."""
        evidence = self.evidence
        if self.seeds < FEWEST_PROVISIONAL or evidence.design.deterministic or evidence.shapeless:
            return None
        if not (evidence.leans and self._has_sentences(FEWEST_SEEDS)):
            return None
        cases = self._corrected

        def shown(side: Side) -> bool:
            return any(all(clearance(case[metric], side) > 0 for case in cases) for metric in evidence.leans)

        if shown("left") or shown("right"):
            return None if shown("left") and shown("right") else "left" if shown("left") else "right"
        inside = all(reach(size) < MARGIN for case in cases for size in case.values())
        contradicted = evidence.biased or evidence.earlier or not evidence.kinds_inside
        return "small" if inside and not contradicted and self._has_sentences(FEWEST_FOR_BALANCE) else None


def overall_provisional(readings: Sequence[Provisional | None]) -> Provisional | None:
    """One parser's, from those of its corpora."""
    sides = [reading for reading in dict.fromkeys(readings) if reading in ("left", "right")]
    if sides:
        return sides[0] if len(sides) == 1 else None
    return "small" if readings and all(readings) else None
