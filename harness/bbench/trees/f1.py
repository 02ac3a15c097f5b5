"""Unlabelled F1 against gold trees, and its baselines. docs/measure.md states the conventions."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass
from math import fsum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bbench.trees.forest import Forest
from bbench.trees.tree import Span, Tree

KINDS = ("sentence", "corpus")
BASELINES = ("left-branching", "right-branching", "random-split", "best-binary")


@dataclass(frozen=True)
class F1:
    sentence: float  # the mean of the sentences' own F1
    corpus: float  # of all spans pooled


class Bracketing(NamedTuple):
    """Spans to score that need not make a `Tree`. The first is the whole sentence, which is not scored."""

    length: int
    spans: tuple[Span, ...]


Scored = Tree | Bracketing


def shortest_scored(published: bool) -> int:
    return 2 if published else 3


def under_unary_root(tree: Tree) -> Bracketing:
    """The published script drops one bracket around the whole sentence, however many there are."""
    return Bracketing(tree.length, (tree.spans[0], *tree.spans))


def matches(tree: Scored, gold: Scored) -> int:
    return len(set(tree.spans[1:]).intersection(gold.spans[1:]))


def all_matches(trees: Forest, golds: Forest) -> NDArray[np.float64]:
    """`matches` for each pair."""
    ours, theirs = trees.keys, golds.keys
    theirs = theirs[np.diff(theirs, prepend=-1) > 0]  # a unary root's span matches only once
    merged = np.sort(np.concatenate([ours, theirs]), kind="stable")
    shared = merged[1:][merged[1:] == merged[:-1]]
    return np.maximum(np.bincount(shared >> 32, minlength=len(trees)) - 1.0, 0)


def _f1(matched: float, spans: float) -> float:
    return 2 * matched / spans if spans else 1.0


class Tally:
    """Counts of spans other than words and the whole sentence, in sentences of `shortest` words or more."""

    def __init__(self, shortest: int = 3) -> None:
        self._shortest = shortest
        self.by_sentence = array("d")
        self._matched = array("d")
        self._spans = array("d")

    def count(self, matched: float, predicted: int, gold: Scored) -> None:
        if gold.length >= self._shortest:
            spans = predicted + len(gold.spans) - 1
            self.by_sentence.append(_f1(matched, spans))
            self._matched.append(matched)
            self._spans.append(spans)

    def add(self, tree: Scored, gold: Scored) -> None:
        self.count(matches(tree, gold), len(tree.spans) - 1, gold)

    def add_all(self, trees: Forest, golds: Forest, matched: NDArray[np.float64]) -> None:
        """As `add` for each pair, given what `all_matches` gives."""
        kept = golds.lengths >= self._shortest
        matches, spans = matched[kept].tolist(), (trees.counts + golds.counts - 2)[kept].tolist()
        self.by_sentence.extend(map(_f1, matches, spans))
        self._matched.extend(matches)
        self._spans.extend(spans)

    def f1(self) -> F1 | None:
        if not self.by_sentence:
            return None
        return F1(fsum(self.by_sentence) / len(self.by_sentence), _f1(fsum(self._matched), fsum(self._spans)))

    def shares(self, kept: NDArray[np.bool_] | slice = slice(None)) -> dict[str, NDArray[np.float64]]:
        """For each kind of F1, a number a kept sentence: their mean is the F1, their spread its error."""
        matched, spans = np.array(self._matched)[kept], np.array(self._spans)[kept]
        pooled = _f1(matched.sum(), spans.sum())
        linearised = pooled + (2 * matched - pooled * spans) / (spans.mean() or 1)
        return {"sentence": np.array(self.by_sentence)[kept], "corpus": linearised}


def _chance(start: int, end: int, length: int) -> float:
    """That `random-split` makes this span: the gaps at its ends are split before any gap within it."""
    width = end - start
    return 1 / width if start == 0 or end == length else 2 / (width * (width + 1))


class Baselines:
    """What binary trees score that ignore the words, and the most that any binary tree can."""

    def __init__(self, golds: Iterable[Scored] = (), shortest: int = 3) -> None:
        self._tallies = {name: Tally(shortest) for name in BASELINES}
        for gold in golds:
            self.add(gold)

    def add(self, gold: Scored) -> None:
        n = gold.length
        spans = [span for span in gold.spans if span != (0, n)]
        matched = (
            sum(start == 0 for start, _ in spans),
            sum(end == n for _, end in spans),
            fsum(_chance(start, end, n) for start, end in spans),  # F1 is linear in it, so this is exact
            len(spans),
        )
        for tally, count in zip(self._tallies.values(), matched, strict=True):
            tally.count(count, n - 2, gold)

    def f1(self) -> dict[str, F1]:
        return {name: f1 for name, tally in self._tallies.items() if (f1 := tally.f1())}


def score(trees: Iterable[Tree], golds: Iterable[Scored], shortest: int = 3) -> F1 | None:
    tally = Tally(shortest)
    for tree, gold in zip(trees, golds, strict=True):
        tally.add(tree, gold)
    return tally.f1()
