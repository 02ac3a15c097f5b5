"""From many seeds' trees to one word: left, right, asymmetric, balanced or undecided."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import compress
from math import ceil, inf, log2, sqrt
from statistics import fmean
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

from bbench.statistics import betting, significance
from bbench.statistics.betting import MARGIN
from bbench.statistics.locus import Locus, locate
from bbench.statistics.samples import LEAN_METRICS, Floats, Sample, by_sentence, surpluses
from bbench.statistics.significance import ALPHA, Direction, draws_for, holm
from bbench.trees.forest import leans
from bbench.util.estimates import MOST_BLOCKS, Estimate, errors, estimate
from bbench.util.seeding import stream

Side = Literal["left", "right"]
Verdict = Literal[Side, "asymmetric", "balanced", "undecided"]
FEWEST_SEEDS = 7  # with six, the smallest two-sided p-value is 2/64
FEWEST_FOR_BALANCE = 35  # with fewer seeds or sentences, the margin test's bet cannot grow enough
_SIDES: dict[int, Side] = {-1: "left", 1: "right"}


@dataclass(frozen=True)
class Design:
    """How a cell's seeds came about, which decides the tests."""

    sequential: bool = False  # their number depended on their results
    sampled: bool = False  # the test sentences are a sample too, and nothing but they ensures fairness
    deterministic: bool = False  # every seed gives the same trees
    family: int = 1  # how many cells share Holm's correction
    repeats_guessed: bool = False  # its runs do not say which test sentences repeat
    #: For each kind of sentence, which of those with a shape are of it.
    kinds: Mapping[str, NDArray[np.bool_]] = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True)
class Evidence:
    """What the seeds of one cell show, whatever its failed and missing seeds would have given."""

    design: Design
    seeds: int
    lost: int
    leans: dict[str, Estimate]  # by metric; there is no LLP unless every tree is binary
    metric: str = LEAN_METRICS[0]  # the metric that decided the direction test
    side: Side = "left"
    direction_p: float = 1.0
    against: float = 1.0  # the other metric's own p, if it points the other way
    mirror_p: float = 1.0
    within_margin: bool = False
    possible: frozenset[str] = frozenset()  # the verdicts of bias that the lost seeds could make or break
    too_few_sentences: bool = False  # the seeds alone would decide it
    earlier: "Evidence | None" = None  # of a plan of fewer seeds, if that found a bias and these do not
    lost_sentences: int = 0  # by any seed, in either direction
    lost_share: float = 0  # of all the planned trees, with a seed or by themselves
    most_lost: float = 0  # the same in the kind of sentence where it is largest
    loses_most: str | None = None  # that kind
    flat: float = 0  # the share of trees that have no constituent
    unproven: str | None = None  # a kind of sentence that is not shown inside the margin, though the whole is
    kinds_inside: bool = True  # whether each kind's means are
    locus: Locus | None = None
    by_construction: bool = False  # it is fair by the way that its trees were made, and was not tested

    def constructed(self) -> "Evidence":
        """For a twin ensemble, where a test could only give a false alarm. Flat trees get no verdict."""
        if self.shapeless or not self.leans:
            return self
        return Evidence(
            self.design,
            self.seeds,
            self.lost,
            self.leans,
            within_margin=True,
            lost_sentences=self.lost_sentences,
            flat=self.flat,
            by_construction=True,
        )

    @property
    def shapeless(self) -> bool:
        """Flat trees have no lean, and that is no balance."""
        return self.flat > 0.5

    @property
    def opposed(self) -> bool:
        return self.direction_p <= ALPHA and self.against <= ALPHA

    @property
    def verdict(self) -> Verdict:
        if self.direction_p <= ALPHA and not self.opposed:
            return self.side
        if self.opposed or self.mirror_p <= ALPHA:
            return "asymmetric"
        return "balanced" if self.within_margin and not (self.possible or self.earlier) else "undecided"

    @property
    def leaning(self) -> bool:
        return self.verdict == self.side

    @property
    def p(self) -> float:
        return self.direction_p if self.direction_p <= ALPHA else min(self.direction_p, self.mirror_p)

    @property
    def biased(self) -> bool:
        return self.p <= ALPHA

    @property
    def slight(self) -> bool:
        return self.leaning and self.within_margin

    def as_json(self) -> dict[str, Any]:
        tests = {"direction_metric": self.metric, "direction_p": self.direction_p, "mirror_p": self.mirror_p}
        told = {"flat": self.shapeless, "shows_in": self.locus and asdict(self.locus)}
        return {
            "verdict": self.verdict,
            "slight": self.slight,
            "by_construction": self.by_construction,
            **tests,
            **told,
            "lost_sentences": self.lost_sentences,
        }

    @property
    def means_inside(self) -> bool:
        return self.kinds_inside and all(abs(own.mean or 0) < MARGIN for own in self.leans.values())

    def harmless(self, family: int) -> bool:
        """Whether it allows an overall `balanced`, given that no alarm of its own passes the correction."""
        recalled = self.earlier and self.earlier.p <= ALPHA / family
        return self.within_margin and not (self.possible or recalled)

    @property
    def lost_too_much(self) -> bool:
        """For `balanced`."""
        return bool(self.possible) or self.most_lost >= MARGIN / 2

    @property
    def out_of_reach(self) -> bool:
        """Whether more seeds would bring no verdict, if as large a share of their trees were lost."""
        enough_to_tell = self.seeds + self.lost >= 30 and (self.lost >= 4 or self.lost_sentences > 0)
        if self.verdict != "undecided" or not enough_to_tell:
            return False
        largest_lean = max((abs(own.mean or 0) + 2 * (own.se or 0) for own in self.leans.values()), default=0)
        return self.lost_too_much and largest_lean * (1 - self.lost_share) <= self.lost_share

    @property
    def settled(self) -> bool:
        """Whether `--seeds auto` may stop: the lean is known, or more seeds would not help."""
        if self.design.deterministic or self.lost >= self.seeds or self.flat == 1 or self.out_of_reach:
            return True
        if (self.too_few_sentences or self.shapeless) and self.seeds >= 30:
            return True
        if self.harmless(self.design.family) and self.p > ALPHA / self.design.family:
            return True
        if self.direction_p > ALPHA:
            return self.within_margin and self.mirror_p <= ALPHA / self.design.family
        contested = ALPHA < self.against <= 0.2
        sized = self.within_margin or self.opposed or not self.means_inside
        return self.direction_p <= ALPHA / self.design.family and sized and not contested

    @property
    def seeds_needed(self) -> int | None:
        """Roughly how many seeds would show a lean or balance, if the means and the spreads held."""
        if self.verdict != "undecided" or self.design.deterministic or self.earlier or self.out_of_reach:
            return None
        if self.seeds < 2:
            return FEWEST_SEEDS
        if self.shapeless or self.unproven:
            return None
        z = ndtri(1 - ALPHA / 4) + ndtri(0.8)
        for_a_lean = min(
            (z * spread / mean) ** 2 if mean else inf for mean, spread in self._means_and_spreads
        )
        return min(self._rounded(for_a_lean), self.seeds_for_balance)

    @property
    def seeds_for_balance(self) -> int:
        return self._rounded(max(betting.seeds_for_margin(*metric) for metric in self._means_and_spreads))

    @property
    def _means_and_spreads(self) -> list[tuple[float, float]]:
        return [(lean.mean or 0, (lean.se or 0) * sqrt(self.seeds)) for lean in self.leans.values()]

    def _rounded(self, seeds: float) -> int:
        needed = max(ceil(min(seeds, 1e6)), FEWEST_SEEDS, self.seeds + 1)
        return needed if needed <= 10 else 10 * ceil(needed / 10)


def over_sentences(table: Floats, distinct: NDArray[np.bool_], sign: int) -> tuple[float, bool]:
    """For leans [seed, sentence, metric]: the p of a lean to that side, and whether all lie in the margin.

    Repeated sentences add no evidence, and each answer must hold for the mean with them and without.
    """
    p, inside = 1.0, True
    for of_metric in np.moveaxis(table, 2, 0):
        once = of_metric[:, distinct]
        found, means = errors(once), sign * np.array([once.mean(), of_metric.mean()])
        if means.min() > 1e-12:
            tail = max(float(stdtr(freedom, -means.min() / max(se, 1e-300))) for se, freedom in found)
            p = min(p, 2 * table.shape[2] * tail)
        inside &= bool(np.abs(means).max() + max(error.reach(0.95) for error in found) < MARGIN)
    return max(p, 2.0 ** (1 - int(distinct.sum()))), inside


def _completed(
    samples: Sequence[Sample | None], fill: float | None, used: slice, design: Design
) -> tuple[Direction, bool]:
    """The direction test and the margin's, with all that is lost leaning by `fill`, or else left out."""
    kept = [own for own in samples if own or fill is not None]
    x = np.array([own.lean(fill) if own else (fill, fill) for own in kept])[:, used]
    draws = draws_for(ALPHA / design.family)
    found = betting.direction(x) if design.sequential else significance.direction(x, draws)
    if not design.sampled:
        return found, betting.inside_margin(x)
    table, distinct = by_sentence(kept, fill)
    table = table[..., used]
    if distinct.sum() < 2:
        return found._replace(p=1.0), False
    if design.deterministic:  # the sentences take the place of the seeds
        table, found = table[:1], significance.direction(table[0, distinct], draws)
    p, inside = over_sentences(table, distinct, found.sign)
    shuffled = stream(0, "sentence order").permutation(table.mean(axis=0)[distinct])  # a file may be sorted
    inside = inside and betting.inside_margin(shuffled) and (design.deterministic or betting.inside_margin(x))
    return found._replace(p=max(found.p, p)), inside


def _kind_weights(design: Design) -> Floats:
    """[kind, sentence]: each row averages over one kind."""
    return np.array([members / members.sum() for members in design.kinds.values()])


def _by_kind(samples: Sequence[Sample | None], used: slice, design: Design) -> tuple[list[str], bool]:
    """The kinds of sentence that are not shown inside the margin, and whether all their means lie there.

    Balance must hold in each kind, or a lean in a few sentences would drown in the rest. Where sentences are
    a sample, a kind has too few for that.
    """
    if design.sampled or not design.kinds:
        return [], True
    weights = _kind_weights(design)
    present = np.array([it is not None for it in samples])
    means = np.array([weights @ it.by_sentence[:, used] for it in samples if it])  # [seed, kind, metric]
    tables = [means]
    for fill in () if all(it and not it.lost for it in samples) else (-1.0, 1.0):
        tables.append(np.full((len(samples), *means.shape[1:]), fill))
        tables[-1][present] = [weights @ it.filled(fill)[:, used] for it in samples if it]
    shown = (all(betting.inside_margin(table[:, at]) for table in tables) for at in range(len(weights)))
    reach = dict(zip(design.kinds, np.abs(means.mean(axis=0)).max(axis=1), strict=True))
    unproven = [kind for kind, inside in zip(design.kinds, shown, strict=True) if not inside]
    return sorted(unproven, key=lambda kind: -reach[kind]), bool(max(reach.values()) < MARGIN)


def _locus(present: Sequence[Sample], used: slice, design: Design) -> Locus | None:
    distinct = np.any([own.distinct for own in present], axis=0)
    table = sum(it.by_sentence[distinct, used] for it in present) / len(present)
    kinds = {kind: members[distinct] for kind, members in design.kinds.items()}
    return locate(np.asarray(table), LEAN_METRICS[used], kinds)


def _mirror_p(samples: Sequence[Sample | None], design: Design) -> float:
    present = list(filter(None, samples))
    draws = draws_for(ALPHA / design.family)
    unknown = np.array([own.lost.surplus.sum() if own.lost else 0.0 for own in present])
    if design.deterministic:
        p = 0.0
    elif design.sequential:
        p = betting.mirror_p(surpluses(present), np.array([own is not None for own in samples]), unknown)
    else:
        of_lost_seeds = (len(samples) - len(present)) * present[0].largest_surplus
        p = significance.mirror_p(surpluses(present), draws, of_lost_seeds + unknown.sum())
    if design.sampled:
        by_block = [own.lost.surplus[:MOST_BLOCKS] for own in present if own.lost]
        lacking = np.sum(by_block, axis=0) if by_block else None
        return max(p, significance.mirror_p_over_blocks(surpluses(present, by_block=True), draws, lacking))
    return p


def _lost_shares(samples: Sequence[Sample | None], design: Design) -> tuple[float, dict[str, float]]:
    """Of the planned trees, those that are lost: in all, and in each kind of sentence."""
    sentences = len(next(filter(None, samples)).distinct)
    shares = np.zeros(sentences)
    for own in samples:
        shares += 1 if own is None else own.lost.shares if own.lost else 0
    shares /= len(samples)
    kinds = {} if design.sampled else design.kinds
    return float(shares.mean()), {kind: float(shares[members].mean()) for kind, members in kinds.items()}


def weigh(samples: Sequence[Sample | None], design: Design) -> Evidence:
    """Test one cell. `samples` has each planned seed in order, with None for a failed or missing one."""
    present = list(filter(None, samples))
    lost = len(samples) - len(present)
    if not present:
        return Evidence(
            design, 0, lost, {}, possible=frozenset(_SIDES.values() if lost >= FEWEST_SEEDS else ())
        )
    used = slice(int(any(own.mean.llp is None for own in present)), 2)
    columns = list(zip(*(leans(own.mean) for own in present), strict=True))
    lost_sentences = int(np.any([~own.answered for own in present], axis=0).sum())
    gaps = bool(lost or lost_sentences)
    tests = [_completed(samples, fill, used, design) for fill in ((None, -1, 1) if gaps else (None,))]
    directions = [found for found, _ in tests]
    observed = directions[0]
    possible: set[str] = {_SIDES[found.sign] for found in directions if found.p <= ALPHA}
    if gaps and _mirror_p([replace(own, lost=None) for own in present], design) <= ALPHA:
        possible.add("asymmetric")
    # The test must point the same way however the lost seeds are filled in.
    steady = len({(found.sign, found.against <= ALPHA) for found in directions}) == 1
    flat, inside = fmean(it.flat for it in present), all(inside for _, inside in tests)
    lost_share, by_kind = _lost_shares(samples, design) if gaps else (0, {})
    unproven, kinds_inside = _by_kind(samples, used, design)
    evidence = Evidence(
        design,
        len(present),
        lost,
        dict(zip(LEAN_METRICS[used], map(estimate, columns[used]), strict=True)),
        metric=LEAN_METRICS[used][observed.column],
        side=_SIDES[observed.sign],
        direction_p=max(found.p for found in directions) if steady else 1.0,
        against=observed.against,
        mirror_p=_mirror_p(samples, design),
        possible=frozenset(possible if gaps else ()),
        lost_sentences=lost_sentences,
        lost_share=lost_share,
        most_lost=max([lost_share, *by_kind.values()]),
        loses_most=max(by_kind, key=lambda kind: by_kind[kind], default=None),
        flat=flat,
        unproven=unproven[0] if inside and unproven else None,
        kinds_inside=kinds_inside,
    )
    evidence = replace(
        evidence,
        within_margin=inside and not (unproven or evidence.shapeless),
        locus=_locus(present, used, design) if evidence.biased and design.kinds else None,
    )
    but_for_them = lost_sentences and (observed.p <= ALPHA or tests[0][1])
    if design.sampled and evidence.verdict == "undecided" and not (evidence.shapeless or but_for_them):
        short = (
            design.deterministic
            or weigh(samples, replace(design, sampled=False, kinds={})).verdict != "undecided"
        )
        return replace(evidence, too_few_sentences=short)
    return evidence


def fewest_seeds(family: int) -> int:
    """How many seeds a cell needs for its smallest p-value to pass Holm's correction among `family` cells."""
    return ceil(log2(2 * max(family, 1) / ALPHA))


def testable(cell: Evidence) -> bool:
    """Whether it joins Holm's family. One that could never reject would only weaken the others."""
    return cell.design.deterministic or cell.by_construction or cell.seeds + cell.lost >= FEWEST_SEEDS


def leaning(cells: Sequence[Evidence]) -> list[Evidence]:
    """Those whose direction test rejects under Holm's correction."""
    tested = list(filter(testable, cells))
    return list(compress(tested, holm([cell.direction_p for cell in tested])))


def overall(cells: Sequence[Evidence]) -> Verdict | Literal["mixed"]:
    """One parser's verdict across the corpora that can show its own lean."""
    rejected = leaning(cells)
    sides = {cell.side for cell in rejected if not cell.opposed}
    if len(sides) > 1:
        return "mixed"
    if sides:
        could_be_mixed = any(cell.possible - sides - {"asymmetric"} for cell in cells)
        return "undecided" if could_be_mixed else sides.pop()
    if rejected or any(holm([cell.mirror_p for cell in cells if testable(cell)])):
        return "asymmetric"
    return "balanced" if cells and all(cell.harmless(len(cells)) for cell in cells) else "undecided"
