"""The two definitions of a symmetric corpus, checked on the sentences and counts that it really has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from bbench.corpora.corpus import Corpus
from bbench.corpora.symmetry_search import OutOfBudget, Row, Search

SEARCH_BUDGET = 20_000_000  # words read while looking for φ
_NO_RENAMING = "no renaming of its words turns its reverse back into it"


@dataclass(frozen=True)
class Symmetry:
    sequence_level: bool
    corpus_level: bool | None  # None: the search for φ ran out
    phi: dict[str, str] | None = None
    reason: str | None = None  # why there is no φ
    witness: str | None = None  # a count that shows it, where there is a simple one


def _reverse(rows: list[Row]) -> list[Row]:
    return [(tag, ids[::-1]) for tag, ids in rows]


def _works(phi: Sequence[int], rows: list[Row], size: int) -> bool:
    if sorted(phi) != list(range(size)):
        return False
    return {(tag, tuple([phi[v] for v in ids])) for tag, ids in _reverse(rows)} == set(rows)


def _witness(rows: list[Row]) -> str | None:
    """φ must map the words that end sentences onto the words that begin them."""
    firsts, lasts = (len({ids[end] for _, ids in rows if ids}) for end in (0, -1))
    if firsts == lasts:
        return None
    return f"Different words that begin a sentence: {firsts:,}. That end one: {lasts:,}."


def check_symmetry(corpus: Corpus, budget: int = SEARCH_BUDGET) -> Symmetry:
    """A corpus counts as symmetric only if its training and test sets both are, under one φ."""
    counted = [
        (split, count, ids)
        for split, sentences in (("train", corpus.train), ("test", corpus.test))
        for ids, count in Counter(sentence.ids for sentence in sentences).items()
    ]
    rows: list[Row] = [((split, count), ids) for split, count, ids in counted]
    words = corpus.vocabulary
    if all(ids == ids[::-1] for _, ids in rows):
        return Symmetry(True, True, {word: word for word in words})
    if corpus.phi and _works(corpus.phi, rows, len(words)):
        return Symmetry(False, True, {word: words[v] for word, v in zip(words, corpus.phi, strict=True)})
    if witness := _witness(rows):
        return Symmetry(False, False, reason=_NO_RENAMING, witness=witness)
    try:
        phi = Search(budget).renaming(_reverse(rows), rows)
    except OutOfBudget:
        return Symmetry(False, None, reason="the search for a renaming of its words ran out")
    if phi is not None:
        return Symmetry(False, True, {word: words[phi.get(v, v)] for v, word in enumerate(words)})
    uncounted: list[Row] = [(split, ids) for split, _, ids in counted]
    try:
        if Search(budget).renaming(_reverse(uncounted), uncounted) is not None:
            return Symmetry(False, False, reason="its sentences mirror each other, but their counts do not")
    except OutOfBudget:
        pass  # only the better reason is lost
    return Symmetry(False, False, reason=_NO_RENAMING)
