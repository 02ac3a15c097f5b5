"""One seed's trees, reduced to what the tests read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache
from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bbench.trees.forest import Forest, Integers, compact, leans, measured
from bbench.trees.metrics import Shape, mean_of
from bbench.trees.tree import Tree
from bbench.util.estimates import MOST_BLOCKS, Estimate, blocks, estimate

#: The two metrics of direction. A lean is one of them scaled to run from −1, fully left, to 1.
LEAN_METRICS = ("llp", "signed_colless")
_FEWEST_BLOCKS = 10  # for the mirror test over sentences, whose smallest p-value is then 0.004
_SLOTS = MOST_BLOCKS + 1  # the last one holds the repeated sentences
Floats = NDArray[np.float64]


class Lost(NamedTuple):
    """The sentences that a run gave no tree for. A tree that is lost adds 0 to a lean."""

    shares: Floats  # for each sentence: the share of its trees that are lost, which is ½ for one direction
    distinct: NDArray[np.bool_]  # for each sentence, lost or not: whether it repeats no earlier one
    surplus: Floats  # for each block, and the repeats: a bound on the norm of what its lost trees would add


@dataclass(frozen=True)
class Sample:
    """It covers the test sentences that have a shape."""

    mean: Shape
    lengths: NDArray[np.int64]  # of each tree
    by_sentence: Floats  # [sentence, metric]: the leans
    distinct: NDArray[np.bool_]  # for each sentence: whether it repeats no earlier one, and is not lost
    #: How much more often a span occurs than its mirror image, in one block of neighbouring sentences.
    surplus: NDArray[np.int32]
    #: Of each surplus: a number for the span and its length, times _SLOTS, plus its block.
    keys: NDArray[np.int64]
    flat: float  # the share of trees that have no constituent
    lost: Lost | None = None

    @property
    def answered(self) -> NDArray[np.bool_]:
        return self.lost.shares == 0 if self.lost else np.ones_like(self.distinct)

    @property
    def unrepeated(self) -> NDArray[np.bool_]:
        """For each sentence, lost or not: whether it repeats no earlier one."""
        return self.lost.distinct if self.lost else self.distinct

    def filled(self, fill: float) -> Floats:
        """`by_sentence`, with each lost tree leaning by `fill`."""
        return self.by_sentence + fill * self.lost.shares[:, None] if self.lost else self.by_sentence

    def lean(self, fill: float | None) -> tuple[float, float]:
        """The mean of each metric, with each lost tree leaning by `fill`, or else left out."""
        if self.lost is None or fill is None:
            return leans(self.mean)
        llp, signed_colless = self.filled(fill).mean(axis=0).tolist()
        return llp, signed_colless

    def joined(self, twin: "Sample") -> "Sample":
        """With the same seed's trees for the reversed sentences. A fair parser's leans cancel in it."""
        mean = mean_of([self.mean, twin.mean])
        assert mean
        lengths, surplus, keys = (
            np.concatenate([getattr(self, name), getattr(twin, name)])
            for name in ("lengths", "surplus", "keys")
        )
        by_sentence = (self.by_sentence + twin.by_sentence) / 2
        flat = (self.flat + twin.flat) / 2
        both = Sample(mean, lengths, by_sentence, self.distinct & twin.distinct, surplus, keys, flat)
        if not (losses := [lost for lost in (self.lost, twin.lost) if lost]):
            return both
        shares, bounds = (
            np.sum([getattr(it, name) for it in losses], axis=0) for name in ("shares", "surplus")
        )
        if (shares == 0).any():  # the corpus's part cancels only over the same sentences in both directions
            llp, signed = by_sentence[shares == 0].mean(axis=0).tolist()
            mean = mean._replace(
                llp=None if mean.llp is None else Fraction((llp + 1) / 2), signed_colless=Fraction(signed)
            )
        return replace(both, mean=mean, lost=Lost(shares / 2, losses[0].distinct, bounds))

    @property
    def largest_surplus(self) -> float:
        """A bound on the norm of any seed's row of `surpluses`, on these sentences."""
        return sqrt(sum(count**2 * (n - 2) for n, count in Counter(self.lengths.tolist()).items()))


def without_the_lost(table: Floats, answered: NDArray[np.bool_]) -> tuple[Floats, NDArray[np.bool_]]:
    """A table [seed, sentence, ...] cut to the sentences that some seed answered, and which those are.

    Where another seed lost one of them, its own mean stands in, which leaves that mean as it is.
    """
    kept = np.asarray(answered.any(axis=0))
    table = table[:, kept]
    for row, has_tree in zip(table, answered[:, kept], strict=True):
        if not has_tree.all():
            row[~has_tree] = row[has_tree].mean(axis=0) if has_tree.any() else 0
    return table, kept


def by_sentence(samples: Sequence[Sample | None], fill: float | None) -> tuple[Floats, NDArray[np.bool_]]:
    """The leans [seed, sentence, metric], and whether each of those sentences repeats no earlier one.

    All that is lost leans by `fill`, or else is left out.
    """
    present = list(filter(None, samples))
    first = present[0]
    if fill is None:
        stacked = np.stack([own.by_sentence for own in present])
        table, kept = without_the_lost(stacked, np.stack([own.answered for own in present]))
        return table, first.unrepeated[kept]
    lost_seed = np.full_like(first.by_sentence, fill)
    return np.stack([own.filled(fill) if own else lost_seed for own in samples]), first.unrepeated


def distinct_sentences(forest: Forest, repeats: Sequence[int], shortest: int = 3) -> NDArray[np.bool_]:
    """For each tree of `shortest` words or more, whether its sentence is not among the repeats."""
    distinct = np.ones(len(forest), dtype=bool)
    distinct[list(repeats)] = False
    return distinct[forest.lengths >= shortest]


def _lost_surplus(lengths: Integers, slots: Integers) -> Floats:
    """For each block, a bound on the norm of the surplus of any trees of these lengths."""
    counts = Counter(zip(slots.tolist(), lengths.tolist(), strict=True))
    squares = [count**2 * (n - 2) for (_, n), count in counts.items()]
    return np.sqrt(np.bincount([slot for slot, _ in counts], squares, _SLOTS))


def _sample(forest: Forest, repeats: tuple[int, ...], lost: tuple[int, ...]) -> Sample | None:
    if (found := measured(answered := forest.without(lost))) is None:
        return None
    (starts, ends), lengths, counts = answered.spans, forest.lengths, answered.counts
    shaped, distinct = lengths > 2, distinct_sentences(forest, repeats)
    slots = np.full(len(forest), MOST_BLOCKS)
    slots[np.flatnonzero(shaped)[distinct]] = blocks(int(distinct.sum()), _FEWEST_BLOCKS)
    n = np.repeat(lengths, counts)
    side = np.sign(n - starts - ends)  # a span on the right is counted against its mirror image
    shorter = np.repeat(lengths * (lengths + 1) * (2 * lengths + 1) // 6, counts)  # numbers that they take
    known, places = compact(shorter + np.minimum(starts, n - ends) * (n + 1) + ends - starts)
    surplus = np.bincount(places * _SLOTS + np.repeat(slots, counts), side)
    kept = np.flatnonzero(surplus)
    keys = known[kept // _SLOTS] * _SLOTS + kept % _SLOTS
    flat = float((counts[shaped & (counts > 0)] == 1).mean())
    whole = Sample(found[0], lengths[shaped], found[1], distinct, surplus[kept].astype(np.int32), keys, flat)
    if not (gaps := (shaped & (counts == 0))).any():
        return whole
    missing, by_sentence = gaps[shaped], np.zeros((len(distinct), 2))
    by_sentence[~missing] = found[1]
    losses = Lost(missing.astype(float), distinct, _lost_surplus(lengths[gaps], slots[gaps]))
    return replace(whole, by_sentence=by_sentence, distinct=distinct & ~missing, lost=losses)


_remembered = lru_cache(maxsize=4096)(_sample)


def sample(
    trees: Forest | Iterable[Tree] | None, repeats: tuple[int, ...] = (), lost: Sequence[int] = ()
) -> Sample | None:
    """None if no tree has a shape. `repeats` are the places of the sentences that repeat an earlier one."""
    forest = Forest.of(trees)
    return (_remembered if len(forest) == 1 else _sample)(forest, repeats, tuple(lost))


def surpluses(samples: Sequence[Sample], by_block: bool = False) -> Floats:
    """[seed, span]: how much more often each span occurs than its mirror image, within each length.

    With `by_block`, the rows are runs of neighbouring sentences, without repeats, summed over the seeds.
    """
    keys, surplus = (np.concatenate([getattr(own, name) for own in samples]) for name in ("keys", "surplus"))
    if by_block:
        rows = keys % _SLOTS
    else:
        rows = np.repeat(np.arange(len(samples)), [len(own.keys) for own in samples])
    known, columns = compact(keys // _SLOTS)
    size = _SLOTS if by_block else len(samples), len(known)
    table = np.bincount(rows * len(known) + columns, surplus, size[0] * size[1]).reshape(size).astype(float)
    return table[:MOST_BLOCKS] if by_block else table


def estimates(shapes: Sequence[Shape], names: Sequence[str] = Shape._fields) -> dict[str, Estimate]:
    """Each metric over seeds. One that some seed lacks is left empty, not averaged over the rest."""
    columns = {name: [getattr(own, name) for own in shapes] for name in names}
    return {
        name: estimate([] if any(value is None for value in values) else values)
        for name, values in columns.items()
    }
