"""The F1 that a parser's trees earn on the other sentences of their length, and its own excess over that."""

from array import array
from dataclasses import dataclass, replace
from math import fsum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bbench.trees.f1 import F1, KINDS, Scored, matches
from bbench.trees.forest import Forest, Integers, compact
from bbench.util.estimates import first_copies

Floats = NDArray[np.float64]
_BATCH = 50_000  # about how many words are compared at once, which bounds the memory


@dataclass(frozen=True)
class Habit:
    baseline: F1
    excess: F1
    alone: int  # sentences whose length no other has: they keep their own tree, and so claim no excess
    #: For each kind of F1, one number for each distinct sentence, in order. They give the excess's error.
    shares: dict[str, Floats]


class _Batch(NamedTuple):
    """The trees of some sentences."""

    keys: Integers  # for each span: a number for it and its sentence's length
    sizes: Integers  # for each tree: how many spans it has


class _Spans:
    """Trees without their roots, in four bytes a span."""

    def __init__(self) -> None:
        self.codes = array("i")
        self.sizes = array("i")

    def add(self, tree: Scored) -> None:
        self.codes.extend([start * tree.length + end for start, end in tree.spans[1:]])
        self.sizes.append(len(tree.spans) - 1)

    def add_all(self, forest: Forest, lengths: Integers, kept: NDArray[np.bool_]) -> None:
        starts, ends = forest.spans
        owners = forest.owners
        inner = kept[owners] & (np.diff(owners, prepend=-1) == 0)
        self.codes.frombytes((starts * lengths[owners] + ends)[inner].astype(np.intc).tobytes())
        self.sizes.extend((forest.counts[kept] - 1).tolist())

    def batch(self, kept: NDArray[np.bool_], lengths: Integers) -> _Batch:
        every_size = np.asarray(self.sizes)
        sizes = every_size[kept].astype(np.int64)
        shifts = every_size.cumsum()[kept] - sizes.cumsum()
        codes = np.asarray(self.codes)[np.repeat(shifts, sizes) + np.arange(sizes.sum())]
        cubes = lengths[kept] ** 3  # each leaves room for the codes of its length
        return _Batch(np.repeat(cubes - cubes.min(), sizes) + codes, sizes)


def _f1(matched: Floats | int, spans: NDArray[Any]) -> Floats:
    return np.where(spans > 0, 2 * matched / np.maximum(spans, 1), 1)


def _against_others(ours: _Batch, theirs: _Batch, lengths: Integers, matched: Floats) -> Floats:
    """[F1 or matched spans, sentence]: our tree's mean against their trees for the others of its length.

    F1 is linear in the matches among trees that have equally many spans, so counts of spans are enough.
    """
    radix = int(max(ours.sizes.max(), theirs.sizes.max())) + 1
    our_kinds, kind_of_span = compact(ours.keys * radix + np.repeat(ours.sizes, ours.sizes))
    their_kinds, places = compact(theirs.keys * radix + np.repeat(theirs.sizes, theirs.sizes))
    counts = np.bincount(places)
    # A kind is a span in a tree of some size. Pair each of ours with theirs of the same span.
    our_spans, our_sizes = np.divmod(our_kinds, radix)
    their_spans, their_sizes = np.divmod(their_kinds, radix)
    firsts = np.searchsorted(their_spans, our_spans)
    partners = np.searchsorted(their_spans, our_spans, side="right") - firsts
    our_side = np.repeat(np.arange(len(our_kinds)), partners)
    their_side = np.arange(len(our_side)) + (firsts - partners.cumsum() + partners)[our_side]
    owners = np.repeat(np.arange(len(lengths)), ours.sizes)

    def by_sentence(by_pair: NDArray[Any]) -> NDArray[Any]:
        by_kind = np.bincount(our_side, by_pair, len(our_kinds))
        return np.bincount(owners, by_kind[kind_of_span], len(lengths))

    f1 = by_sentence(2 * counts[their_side] / (our_sizes[our_side] + their_sizes[their_side]))
    f1 = f1 + (ours.sizes == 0) * np.bincount(lengths, theirs.sizes == 0)[lengths]
    totals = np.stack([f1, by_sentence(counts[their_side])])
    actual = np.stack([_f1(matched, ours.sizes + theirs.sizes), matched])
    others = np.bincount(lengths)[lengths] - 1
    means = (totals - actual) / np.maximum(others, 1)
    return np.where((others == 0) | (np.abs(means - actual) < 1e-12), actual, means)  # no excess by rounding


def _parts(predicted: _Batch, golds: _Batch, lengths: Integers, matched: Floats) -> Floats:
    """[baseline, excess or share; kind of F1; sentence]"""
    actual = np.stack([_f1(matched, predicted.sizes + golds.sizes), matched])
    for_gold = _against_others(golds, predicted, lengths, matched)
    for_tree = _against_others(predicted, golds, lengths, matched)
    peers = np.bincount(lengths)[lengths]

    def summed_by_length(values: Floats) -> Floats:
        return np.stack([np.bincount(lengths, row)[lengths] for row in values])

    # A sentence acts twice: by its gold tree, and by lending its predicted one to the others.
    # These are the jackknife's pseudo-values.
    usual = summed_by_length(for_gold) / peers
    shares = actual - usual - (for_gold + for_tree - 2 * usual) * (peers - 1) / np.maximum(peers - 2, 1)
    # Two sentences make only one comparison, which goes to the first.
    shares = np.where(peers == 2, summed_by_length(shares) * first_copies(lengths), shares)
    return np.stack([for_gold, actual - for_gold, shares])


class SameShape:
    """It keeps no words and no trees."""

    def __init__(self, shortest: int = 3) -> None:
        self._shortest = shortest
        self._lengths = array("i")
        self._matched = array("d")
        self._predicted = _Spans()
        self._golds = _Spans()

    def add(self, tree: Scored, gold: Scored) -> None:
        if gold.length >= self._shortest:
            self._lengths.append(gold.length)
            self._matched.append(matches(tree, gold))
            self._predicted.add(tree)
            self._golds.add(gold)

    def add_all(self, trees: Forest, golds: Forest, matched: Floats) -> None:
        """As `add` for each pair, given what `all_matches` gives."""
        lengths = golds.lengths
        kept = lengths >= self._shortest
        self._lengths.extend(lengths[kept].tolist())
        self._matched.extend(matched[kept].tolist())
        self._predicted.add_all(trees, lengths, kept)
        self._golds.add_all(golds, lengths, kept)

    def habit(self, distinct: NDArray[np.bool_] | None = None) -> Habit | None:
        """`distinct` says of each sentence whether it repeats no earlier one. The means count them all."""
        if not self._lengths:
            return None
        whole = self.among(np.ones(len(self._lengths), dtype=bool))
        if distinct is None or distinct.all():
            return whole
        return replace(whole, shares=self.among(distinct).shares)

    def among(self, kept: NDArray[np.bool_]) -> Habit:
        """As if the other sentences had never been added."""
        lengths = np.asarray(self._lengths, dtype=np.int64)
        matched = np.asarray(self._matched)
        sentences = np.bincount(lengths[kept], minlength=lengths.max() + 1)  # of each length
        batch_of = ((sentences * np.arange(len(sentences))).cumsum() // _BATCH)[lengths]
        parts = np.zeros((3, len(KINDS), len(lengths)))
        for batch in np.unique(batch_of[kept]):
            chosen = kept & (batch_of == batch)
            predicted = self._predicted.batch(chosen, lengths)
            golds = self._golds.batch(chosen, lengths)
            parts[..., chosen] = _parts(predicted, golds, lengths[chosen], matched[chosen])
        spans = np.add(self._predicted.sizes, self._golds.sizes)[kept]
        baseline, excess, shares = parts[..., kept] * [[1], [2 / (spans.mean() or 1)]]
        if not spans.any():
            baseline[1] = 1
        alone = int((sentences == 1).sum())
        return Habit(_means(baseline), _means(excess), alone, dict(zip(KINDS, shares, strict=True)))


def _means(by_kind: Floats) -> F1:
    return F1(*(fsum(values) / len(values) for values in by_kind.tolist()))
