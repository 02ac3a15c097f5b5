"""The two definitions of a symmetric corpus, checked on the sentences and counts that it really has."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from bbench.corpus import Corpus

SEARCH_BUDGET = 20_000_000  # words read while looking for φ

Ids = tuple[int, ...]
Row = tuple[tuple[str, int], Ids]  # a distinct sentence, tagged with its split and its count


@dataclass(frozen=True)
class Symmetry:
    sequence_level: bool
    corpus_level: bool | None  # None: the search for φ ran out
    phi: dict[str, str] | None = None
    reason: str | None = None  # why there is no φ


class _OutOfBudget(Exception):
    pass


def _numbered(keys: Sequence[Hashable]) -> list[int]:
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


class _Search:
    """Colour refinement with backtracking, on the corpus beside its reverse.

    Word v of the corpus is node v and word v of the reverse is node size + v. φ can only pair nodes of
    one colour.
    """

    def __init__(self, rows: list[Row], size: int, budget: int) -> None:
        self.size, self.budget = size, budget
        self.rows = rows + [(tag, tuple(size + v for v in reversed(ids))) for tag, ids in rows]
        self.words = sum(len(ids) for _, ids in self.rows)

    def refined(self, colours: list[int]) -> list[int] | None:
        """Split colours by where their words occur until nothing changes; None if the two sides differ."""
        while Counter(colours[: self.size]) == Counter(colours[self.size :]):
            self.budget -= self.words
            if self.budget < 0:
                raise _OutOfBudget
            patterns = _numbered([(tag, tuple(colours[v] for v in ids)) for tag, ids in self.rows])
            places = defaultdict(list)
            for pattern, (_, ids) in zip(patterns, self.rows, strict=True):
                for position, v in enumerate(ids):
                    places[v].append((pattern, position))
            finer = _numbered([(colour, *sorted(places[v])) for v, colour in enumerate(colours)])
            if max(finer) == max(colours):
                return colours
            colours = finer
        return None

    def guesses(self, colours: list[int]) -> Iterator[list[int]]:
        """Each way to pair off one word whose colour is still shared."""
        counts = Counter(colours)
        word = next(v for v in range(self.size, 2 * self.size) if counts[colours[v]] > 2)
        for partner in range(self.size):
            if colours[partner] == colours[word]:
                guess = colours.copy()
                guess[word] = guess[partner] = len(counts)
                yield guess

    def phi(self) -> list[int] | None:
        branches = [iter([[0] * 2 * self.size])]
        while branches:
            guess = next(branches[-1], None)
            if guess is None:
                branches.pop()
            elif (colours := self.refined(guess)) is not None:
                if len(set(colours)) == self.size:
                    word_of = {colours[v]: v for v in range(self.size)}
                    return [word_of[colour] for colour in colours[self.size :]]
                branches.append(self.guesses(colours))
        return None


def check_symmetry(corpus: Corpus, budget: int = SEARCH_BUDGET) -> Symmetry:
    """A corpus counts as symmetric only if its training and test sets both are, under one φ."""
    rows: list[Row] = [
        ((split, count), ids)
        for split, sentences in (("train", corpus.train), ("test", corpus.test))
        for ids, count in Counter(sentence.ids for sentence in sentences).items()
    ]
    words = corpus.vocabulary
    if all(ids == ids[::-1] for _, ids in rows):
        return Symmetry(True, True, {word: word for word in words})
    try:
        phi = _Search(rows, len(words), budget).phi()
        if phi is not None:
            return Symmetry(False, True, {word: words[v] for word, v in zip(words, phi, strict=True)})
        uncounted = [((split, 1), ids) for (split, _), ids in rows]
        if _Search(uncounted, len(words), budget).phi() is not None:
            return Symmetry(False, False, reason="its sentences mirror each other, but their counts do not")
    except _OutOfBudget:
        return Symmetry(False, None, reason="the search for a renaming of its words ran out")
    return Symmetry(False, False, reason="no renaming of its words turns its reverse back into it")
