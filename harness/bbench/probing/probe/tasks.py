"""The labels of the two tasks and of their control tasks, and the control's ceiling."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bbench.probing.splits import PARTS, Splits, words_of
from bbench.probing.treebank import AnnotatedSentence
from bbench.util.seeding import stream

NO_LABEL = -1


class Labels(NamedTuple):
    """For each word of one part of a treebank."""

    right: NDArray[np.int64]  # a tag's number, or the head's place in the sentence; NO_LABEL has no loss
    scored: NDArray[np.bool_]  # whether it counts towards accuracy


class Task(NamedTuple):
    linguistic: dict[str, Labels]  # by part
    control: dict[str, Labels]
    tags: int | None  # how many there are; none where the answer is a word
    likeliest: float  # the probability of the control's likeliest behaviour


def behaviours(types: Iterable[str], shares: Sequence[float], seed: int, name: str) -> dict[str, int]:
    """One draw for each word type, which depends on the seed and the type and on nothing else."""
    bounds = np.cumsum(shares)[:-1]
    return {
        word: int(bounds.searchsorted(stream(seed, f"{name}/{word}").random(), "right"))
        for word in set(types)
    }


def _all_words(sentences: Iterable[AnnotatedSentence]) -> list[str]:
    return list(chain.from_iterable(words_of(list(sentences))))


def _labels(right: Iterable[int], scored: Iterable[bool] | None = None) -> Labels:
    labels = np.fromiter(right, np.int64)
    return Labels(labels, (labels != NO_LABEL) & (True if scored is None else np.fromiter(scored, bool)))


def tagging(splits: Splits, column: str, seed: int) -> Task:
    tags = {part: [tag for own in splits[part] for tag in getattr(own.gold, column)] for part in PARTS}
    counts = Counter(tags["train"])
    # The training tags alone number the probe's outputs. A word with any other is scored, and wrong.
    number = {tag: at for at, tag in enumerate(sorted(counts))}
    shares = [counts[tag] / counts.total() for tag in number]
    drawn = behaviours(_all_words(splits), shares, seed, "control tag")
    linguistic = {}
    for part in PARTS:
        right = np.array([number.get(tag, NO_LABEL) for tag in tags[part]])
        linguistic[part] = Labels(right, np.ones(len(right), bool))
    control = {part: _labels(drawn[word] for word in _all_words(splits[part])) for part in PARTS}
    return Task(linguistic, control, len(number), max(shares))


def edges(splits: Splits, seed: int) -> Task:
    drawn = behaviours(_all_words(splits), [1 / 3] * 3, seed, "control edge")
    linguistic, control = {}, {}
    for part in PARTS:
        sentences = splits[part]
        scored = [not mark for own in sentences for mark in own.is_punctuation()]
        heads = (head - 1 if head else NO_LABEL for own in sentences for head in own.gold.heads)
        arbitrary = (
            (at, 0, len(words) - 1)[drawn[word]]
            for words in words_of(sentences)
            for at, word in enumerate(words)
        )
        linguistic[part], control[part] = _labels(heads, scored), _labels(arbitrary, scored)
    return Task(linguistic, control, None, 1 / 3)


def ceiling(task: Task, seen: Iterable[AnnotatedSentence], test: Iterable[AnnotatedSentence]) -> float:
    """The control accuracy of a probe that knows each seen type's behaviour, and guesses for the others."""
    known = set(_all_words(seen))
    share = float(
        np.mean([word in known for word in compress(_all_words(test), task.control["test"].scored)])
    )
    return share + (1 - share) * task.likeliest
