"""From many seeds' trees to one word: left, right, asymmetric, balanced or undecided."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from math import ceil, inf, log2, sqrt
from typing import Literal

from scipy.special import ndtri, stdtrit

from bbench.statistics.significance import ALPHA, direction_p, draws_for, holm, mirror_p
from bbench.trees.metrics import Shape, mean_shape
from bbench.trees.tree import Tree
from bbench.util.estimates import Estimate, estimate

Verdict = Literal["left", "right", "asymmetric", "balanced", "undecided"]
FEWEST_SEEDS = 7  # with six, the smallest two-sided p-value is 2/64
MARGINS = {"llp": 0.05, "signed_colless": 0.1}
_POWER = 0.8


def estimates(shapes: Sequence[Shape], names: Sequence[str] = Shape._fields) -> dict[str, Estimate]:
    """Each metric over seeds. One that some seed lacks is left empty, not averaged over the rest."""
    columns = {name: [getattr(shape, name) for shape in shapes] for name in names}
    return {
        name: estimate([] if any(value is None for value in values) else values)
        for name, values in columns.items()
    }


@dataclass(frozen=True)
class Evidence:
    """What the seeds of one cell show."""

    seeds: int
    metric: str  # what the direction test read: llp, or signed_colless where trees are not binary
    lean: Estimate  # that metric minus its value under no bias
    direction_p: float
    mirror_p: float

    @property
    def side(self) -> Literal["left", "right"]:
        return "right" if (self.lean.mean or 0) > 0 else "left"

    @property
    def within_margin(self) -> bool:
        """Whether the 90% interval of the lean lies inside the margin."""
        if self.seeds < FEWEST_SEEDS or self.lean.mean is None or self.lean.se is None:
            return False
        return bool(abs(self.lean.mean) + stdtrit(self.seeds - 1, 0.95) * self.lean.se < MARGINS[self.metric])

    @property
    def verdict(self) -> Verdict:
        if self.direction_p <= ALPHA:
            return self.side
        if self.mirror_p <= ALPHA:
            return "asymmetric"
        return "balanced" if self.within_margin else "undecided"

    @property
    def seeds_needed(self) -> int | None:
        """Roughly how many seeds would show a lean or balance, if the mean and the spread held."""
        if self.verdict != "undecided":
            return None
        if self.lean.mean is None or self.lean.se is None:
            return FEWEST_SEEDS
        spread, lean = self.lean.se * sqrt(self.seeds), abs(self.lean.mean)
        needs = [
            ((ndtri(level) + ndtri(_POWER)) * spread / gap) ** 2 if gap > 0 else inf
            for level, gap in ((1 - ALPHA / 2, lean), (0.95, MARGINS[self.metric] - lean))
        ]
        needed = max(ceil(min(needs)), FEWEST_SEEDS, self.seeds + 1)
        return needed if needed <= 10 else 10 * ceil(needed / 10)


def weigh(trees_by_seed: Sequence[Sequence[Tree]], family: int = 1) -> Evidence:
    """Test one cell. `family` is how many cells will share Holm's correction with it."""
    shapes = [shape for trees in trees_by_seed if (shape := mean_shape(trees))]
    leans = [shape.llp - Fraction(1, 2) for shape in shapes if shape.llp is not None]
    metric = "llp"
    if len(leans) < len(shapes):
        metric, leans = "signed_colless", [shape.signed_colless for shape in shapes]
    draws = draws_for(ALPHA / family)
    return Evidence(
        len(leans), metric, estimate(leans), direction_p(leans, draws), mirror_p(trees_by_seed, draws)
    )


def fewest_seeds(family: int) -> int:
    """How many seeds a cell needs for its smallest p-value to pass Holm's correction among `family` cells."""
    return ceil(log2(2 * max(family, 1) / ALPHA))


def overall(cells: Sequence[Evidence]) -> Verdict | Literal["mixed"]:
    """One parser's verdict across its symmetric corpora, with Holm's correction."""
    leaning = holm([cell.direction_p for cell in cells])
    sides = {cell.side for cell, rejected in zip(cells, leaning, strict=True) if rejected}
    if sides:
        return "mixed" if len(sides) > 1 else sides.pop()
    if any(holm([cell.mirror_p for cell in cells])):
        return "asymmetric"
    return "balanced" if cells and all(cell.within_margin for cell in cells) else "undecided"
