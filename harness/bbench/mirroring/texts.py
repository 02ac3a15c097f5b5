"""The small texts that the check trains on, made from a sample of a corpus."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, groupby, islice

from bbench.mirroring.subject import Ids, SmallText

#: So many sentences of one length are tried in turn, until they fill a batch of the parser's.
BATCHES = (8, 16, 32, 64, 128, 256)
SHORT, LONGER = 5, 7  # words in the plain sentences
_PIECE = 8  # words
_LONG = (13, 18, 28, 42, 56, 76)  # for a parser that drops batches, one batch has about each of these lengths
_DEAR_TO_TRAIN, _DEAR_TO_PARSE = 24, 60  # words. A chart makes longer sentences slow, so few runs have them.
_LONGEST_FILLED = 90  # words, in a sentence that is copied to fill a batch
_MOST_FILLED = 2_000_000  # weights × batch, beyond which only short sentences are copied for every epoch
_LATE = (3, 9, 13, 21)  # about these lengths train in every epoch


def _nearest(sentences: Sequence[Ids], length: int) -> Ids:
    return min(sentences, key=lambda ids: abs(len(ids) - length))


def _pieces(ids: Ids) -> list[Ids]:
    """They cover the sentence, and the last ends where it does."""
    return [ids[start : start + _PIECE] for start in range(0, len(ids) - _PIECE, _PIECE)] + [ids[-_PIECE:]]


def _by_length(sentences: Sequence[Ids]) -> list[list[Ids]]:
    return [list(group) for _, group in groupby(sorted(sentences, key=len), len)]


@dataclass(frozen=True)
class Texts:
    train: Sequence[Ids]
    test: Sequence[Ids]
    plain_words: Sequence[int]  # a few common words that are no marks
    batch: int = BATCHES[0]
    drops_batches: bool = False  # whether the parser leaves out a batch that is not full
    weights: int = 0  # how many it has

    def plain(self, length: int) -> SmallText:
        """One length and few words, so that nothing is padded, cut or unknown."""
        rng = random.Random(length)
        sentences: list[Ids] = []
        while len(sentences) < self.batch:
            ids = rng.choices(self.plain_words, k=length)
            if ids[0] != ids[-1] or len(self.plain_words) == 1:
                sentences.append(ids)
        return SmallText(f"plain{length}", sentences, sentences[:2])

    def repeated(self, ids: Ids) -> SmallText:
        """No shuffle can change this one."""
        copies = self.batch if len(ids) <= _LONGEST_FILLED else 2
        return SmallText(f"repeated{hash(tuple(ids))}", [ids] * copies, [ids])

    def ties(self) -> list[Ids]:
        """Sentences in which many splits look alike."""
        one, other = self.plain_words[0], self.plain_words[-1]
        repeats = [[one] * length for length in range(3, 9)]
        turns = [list(islice(cycle([one, other]), length)) for length in range(4, 10)]
        return [
            self.plain_words[:3],
            *repeats,
            *turns,
            [one] * 5 + [other],
            [one, other, other, other, other, one, one],
        ]

    def _filled(self, sentences: Sequence[Ids], longest: int) -> list[Ids]:
        """For a parser that would leave them out, with enough copies to fill batches of one length."""
        filled: list[Ids] = []
        for group in _by_length(sentences):
            full = self.drops_batches and len(group[0]) <= longest
            filled += islice(cycle(group), len(group) + -len(group) % self.batch * full)
        return filled

    def whole(self) -> SmallText:
        """The sample, with all its accidents. A parser with weights meets the longest in `long`."""
        train = [ids for ids in self.train if len(ids) <= _DEAR_TO_TRAIN or not self.weights]
        longest = max(self.test, key=len)
        test = [ids for ids in self.test if len(ids) <= _DEAR_TO_PARSE or ids == longest or not self.weights]
        if self.drops_batches and self.weights:  # a batch for every length would be dear
            train = [piece for ids in train for piece in _pieces(ids)]
        filled = self._filled([*train, *self.plain(LONGER).train], _PIECE)
        return SmallText("whole", filled, [*self.ties(), *test])

    def long(self) -> SmallText:
        """Long sentences, with little else that a loader could choose in their place.

        Their two ends are parsed, which is quick, and shows a cut in anything that is counted.
        """
        plain = self.plain(SHORT).train
        if self.drops_batches:
            train = [*plain, *(_nearest(self.train, length) for length in _LONG)]
        else:
            train = [plain[0], *(ids for ids in self.train if len(ids) > _DEAR_TO_TRAIN)]
        ends = [end for ids in train for end in (ids[:LONGER], ids[-LONGER:])]
        return SmallText("long", self._filled(train, _LONGEST_FILLED), ends)

    @property
    def late_longest(self) -> int:
        """The longest sentence that can train in every epoch."""
        if self.drops_batches and self.weights * self.batch > _MOST_FILLED:
            return SHORT
        lengths = _LATE[:-1] if self.drops_batches else _LATE
        return max(SHORT, len(_nearest(self.train, lengths[-1])))

    def schedule(self) -> SmallText:
        """Small enough to go through every epoch."""
        train = [*self.plain(SHORT).train, *(_nearest(self.train, length) for length in _LATE)]
        test = [_nearest(self.test, length) for length in (*range(3, 13), *_LATE)]
        return SmallText("schedule", self._filled(train, self.late_longest), [*self.ties(), *test])

    def by_length(self, text: SmallText) -> Iterator[SmallText]:
        """A text's training sentences, one length at a time from the shortest."""
        for group in _by_length(text.train):
            size = max(len(group), len(self.repeated(group[0]).train))
            yield SmallText(f"{text.name}{len(group[0])}", list(islice(cycle(group), size)), group[:1])
