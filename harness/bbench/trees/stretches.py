"""Trees cut at their sentences' marks. Splitting at marks earns nothing within the stretches between them."""

import numpy as np
from numpy.typing import NDArray

from bbench.trees.forest import Forest, Integers, span_keys

_SHORTEST = 3  # words; a shorter stretch has only one tree


class Stretches:
    """The runs of words with no mark among them, in order. `marks` has a bit for each word in turn."""

    def __init__(self, lengths: Integers, marks: NDArray[np.bool_]) -> None:
        self._offsets = lengths.cumsum() - lengths
        sentence_of_word = np.repeat(np.arange(len(lengths)), lengths)
        joined = ~marks[:-1] & ~marks[1:] & (np.diff(sentence_of_word) == 0)
        starts = np.flatnonzero(np.append(True, ~joined))
        sizes = np.diff(starts, append=len(marks))
        long_enough = sizes >= _SHORTEST
        self._stretch_of_word = np.repeat(np.where(long_enough, long_enough.cumsum() - 1, -1), sizes)
        self._starts = starts[long_enough]
        self.lengths = sizes[long_enough]
        self.sentences = sentence_of_word[self._starts]

    def of(self, forest: Forest) -> Forest:
        """One tree for each stretch, whose spans are the parts of the sentence's that lie within it."""
        starts, ends = forest.spans + self._offsets[forest.owners]
        # A span covers whole any stretch but those of its first and its last word.
        stretches = self._stretch_of_word[np.concatenate([starts, ends - 1])]
        inside = stretches >= 0
        stretches = stretches[inside]
        starts = np.maximum(np.tile(starts, 2)[inside] - self._starts[stretches], 0)
        ends = np.minimum(np.tile(ends, 2)[inside] - self._starts[stretches], self.lengths[stretches])
        parts = span_keys(stretches, starts, ends)[ends - starts > 1]
        wholes = span_keys(np.arange(len(self.lengths)), np.zeros_like(self.lengths), self.lengths)
        return Forest.of_keys(np.concatenate([wholes, parts]), len(self.lengths))
