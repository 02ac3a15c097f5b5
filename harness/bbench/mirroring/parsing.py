"""Are the twin's trees the mirror images of the original's? If not, is that more than chance?"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from bbench.mirroring.runs import TOLERANCE, ParsedTests, Runner
from bbench.mirroring.subject import Array, Ids, Moment, SmallText, Spans, Weights
from bbench.mirroring.weights import largest_difference, write

_SEEDS = 11  # a fair parser leans to one side in all of them one time in a thousand
_CONSISTENT = 24  # sentences, in which rounding would not all fall to one side
_COPIES = 12
_EXAMPLES = 5


def _image(spans: Spans | None, length: int) -> Spans | None:
    return None if spans is None else sorted((length - end, length - start) for start, end in spans)


def unmirrored(test: Sequence[Ids], original: ParsedTests, twin: ParsedTests) -> list[int]:
    """The places of the sentences whose trees are not mirror images, from the easiest to read."""
    places = [at for at, ids in enumerate(test) if _image(original.trees[at], len(ids)) != twin.trees[at]]
    return sorted(places, key=lambda at: len(test[at]) + 5 * (test[at] == test[at][::-1]))


def usual_size(scores: Array) -> float:
    """What their rounding is measured against. A huge score may only be there to forbid a split."""
    return max(float(np.median([*np.abs(scores[np.isfinite(scores)]), 0])), 1e-3)


def scores_gap(original: ParsedTests, twin: ParsedTests) -> float:
    """How far the scores that bbench's decoders read are from mirror images, or 0 if within rounding."""
    for scores, twins in zip(original.scores, twin.scores):
        slack = TOLERANCE * usual_size(scores)
        if scores.shape != twins.shape or not np.allclose(scores[::-1], twins, TOLERANCE, slack):
            return largest_difference(scores[::-1], twins)
    return 0


def favours_a_side(original: ParsedTests, twin: ParsedTests) -> bool:
    """Whether the first score gains on the last in both runs, by too little for `scores_gap` to see."""
    gains = []
    for scores, twins in zip(original.scores, twin.scores):
        ends = np.array([*scores[:1], *twins[:1], *-scores[-1:], *-twins[-1:]])
        if np.isfinite(ends).all() and abs(ends.sum()) > 1e-15 * abs(ends).sum():
            gains.append(np.sign(ends.sum()))
    return abs(sum(gains)) >= max(_CONSISTENT, 0.9 * len(gains))


def _lean(trees: Sequence[Spans | None], test: Sequence[Ids]) -> int:
    """Above 0 if the spans lie to the right of the sentences' middles."""
    return sum(start + end - len(ids) for spans, ids in zip(trees, test) for start, end in spans or ())


class Reparsing:
    """Some sentences whose trees were not mirror images, parsed again with the same weights."""

    def __init__(
        self,
        runner: Runner,
        text: SmallText,
        examples: Sequence[Ids],
        weights: Weights,
        mirror: Callable[[Weights], Weights],
    ) -> None:
        self.runner = runner
        self.examples = list(examples[:_EXAMPLES])
        self.text = text._replace(name=f"{text.name}-again", test=self.examples * _COPIES)
        self.weights = weights
        self.mirror = mirror

    def _parsed(self, seed: int, epochs: int) -> list[ParsedTests]:
        """The text, and its twin."""
        found: list[ParsedTests] = []

        def visit(moment: Moment) -> None:
            if moment.last:
                write(self.runner.weights(moment), self.mirror(self.weights) if found else self.weights)
                found.append(self.runner.parse(moment))

        for side in self.text, self.text.twin():
            self.runner.run(side, seed, epochs, visit)
        return found

    def mirrors(self) -> bool:
        """Whether the trees are mirror images after all, when no training comes first."""
        return not unmirrored(self.text.test, *self._parsed(0, 0))

    def beyond_chance(self, epochs: int) -> bool:
        """With other seeds, do the trees stay as they are, or lean the same way every time?"""
        firsts, sides = set(), set()
        for seed in range(_SEEDS):
            original, twin = (parsed.trees for parsed in self._parsed(seed, epochs))
            firsts |= {repr(pair) for pair in list(zip(original, twin))[:: len(self.examples)]}
            sides.add(int(np.sign(_lean(original, self.text.test) + _lean(twin, self.text.test))))
            if len(firsts) > 1 and sides not in ({1}, {-1}):
                return False
        return True
