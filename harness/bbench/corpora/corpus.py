"""A corpus: training sentences, test sentences and one vocabulary that covers both."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from bbench.trees.tree import Tree
from bbench.util.digests import digest
from bbench.util.seeding import stream

MAX_SENTENCE_WORDS = 200
MAX_SENTENCES = 1_000_000


@dataclass(frozen=True)
class Sentence:
    """The same sentence twice: as words, and as indices into the corpus's vocabulary."""

    words: tuple[str, ...]
    ids: tuple[int, ...]

    def __len__(self) -> int:
        return len(self.ids)

    def reversed(self) -> "Sentence":
        return Sentence(self.words[::-1], self.ids[::-1])


@dataclass(frozen=True)
class Gold:
    """The trees that the test sentences are scored against."""

    trees: tuple[Tree, ...]
    punctuation: str  # keep or drop
    reversed: bool = False  # whether sentences and trees run against the file's direction


@dataclass(frozen=True)
class Corpus:
    spec: str
    train: tuple[Sentence, ...]
    test: tuple[Sentence, ...]
    vocabulary: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what a reader of the results must know about this corpus
    dropped: Mapping[str, int] = field(default_factory=dict, compare=False)  # of its file, by cause
    phi: tuple[int, ...] | None = None  # the renaming of ids that it was built to be symmetric under
    gold: Gold | None = None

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

    def with_gold(self, gold: Gold) -> Self:
        """Training is sorted by a key that reversal keeps, so a seed orders this and its twin alike."""
        train = sorted(self.train, key=lambda sentence: (min(sentence.ids, sentence.ids[::-1]), sentence.ids))
        return replace(self, train=tuple(train), gold=gold)

    def twin(self) -> Self:
        """A treebank with every sentence and every tree reversed."""
        if self.gold is None:
            raise ValueError("only a treebank has a twin")
        spec = self.spec.removesuffix(",reverse=true") if self.gold.reversed else f"{self.spec},reverse=true"
        train, test = (tuple(map(Sentence.reversed, sentences)) for sentences in (self.train, self.test))
        trees = tuple(tree.mirror() for tree in self.gold.trees)
        gold = Gold(trees, self.gold.punctuation, not self.gold.reversed)
        return replace(self, spec=spec, train=train, test=test).with_gold(gold)

    def shuffled(self, seed: int) -> Self:
        """The corpus as that seed's run receives it: in that seed's order, and with no gold trees."""
        order = stream(seed, "corpus order").permutation(len(self.train)).tolist()
        return replace(self, train=tuple(self.train[at] for at in order), gold=None)

    @cached_property
    def content_hash(self) -> str:
        counts = Counter(sentence.words for sentence in self.train)
        gold = [[tree.spans for tree in self.gold.trees]] if self.gold else []
        return digest([sorted(counts.items()), [sentence.words for sentence in self.test], *gold])

    @cached_property
    def twin_hash(self) -> str:
        return self.twin().content_hash
