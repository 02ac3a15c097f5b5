"""A corpus: training sentences, test sentences and one vocabulary that covers both."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from bbench.digests import digest
from bbench.seeding import stream

MAX_SENTENCE_WORDS = 200


@dataclass(frozen=True)
class Sentence:
    """The same sentence twice: as words, and as indices into the corpus's vocabulary."""

    words: tuple[str, ...]
    ids: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True)
class Corpus:
    spec: str
    train: tuple[Sentence, ...]
    test: tuple[Sentence, ...]
    vocabulary: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what a reader of the results must know about this corpus

    @classmethod
    def from_words(
        cls,
        spec: str,
        train: Iterable[Sequence[str]],
        test: Iterable[Sequence[str]],
        notes: Iterable[str] = (),
    ) -> Self:
        """Number the words. Training is a multiset, so it is sorted: only a run's seed gives it an order."""
        train_words, test_words = sorted(map(tuple, train)), list(map(tuple, test))
        distinct = {*train_words, *test_words}
        vocabulary = tuple(sorted({word for words in distinct for word in words}))
        id_of = {word: number for number, word in enumerate(vocabulary)}
        sentence = {words: Sentence(words, tuple(id_of[word] for word in words)) for words in distinct}
        return cls(
            spec,
            tuple(sentence[words] for words in train_words),
            tuple(sentence[words] for words in test_words),
            vocabulary,
            tuple(notes),
        )

    def shuffled(self, seed: int) -> Self:
        """The corpus as that seed's run receives it."""
        order = stream(seed, "corpus order").permutation(len(self.train)).tolist()
        return replace(self, train=tuple(self.train[at] for at in order))

    @cached_property
    def content_hash(self) -> str:
        counts = Counter(sentence.words for sentence in self.train)
        return digest([sorted(counts.items()), [sentence.words for sentence in self.test]])
