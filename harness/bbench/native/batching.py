"""Sentences as arrays of ids."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from bbench.plugin.parser import Run

Ids = NDArray[np.int64]
Step = TypeVar("Step")


def frequent_ids(
    sentences: Iterable[Sequence[int]], size: int, min_count: int, unknown: int, first: int
) -> Ids:
    """A parser's own id for each of the corpus's: from `first` up for frequent words, else `unknown`."""
    frequent = np.bincount(np.fromiter(chain.from_iterable(sentences), np.int64), minlength=size) >= min_count
    return np.where(frequent, first + np.cumsum(frequent) - 1, unknown)


def by_length(sentences: Iterable[Sequence[int]]) -> list[Ids]:
    """One array [sentence, word] for each length, shortest first, with the sentences in their order."""
    alike = defaultdict(list)
    for sentence in sentences:
        alike[len(sentence)].append(sentence)
    return [np.array(alike[length], dtype=np.int64) for length in sorted(alike)]


def lockstep(epochs: Sequence[Sequence[Step]], run: Run) -> Iterator[tuple[Step, ...]]:
    """Go through every seed's epoch together, moving the progress bar."""
    for done, steps in enumerate(zip(*epochs, strict=True)):
        run.progress(done / len(epochs[0]))
        yield steps
