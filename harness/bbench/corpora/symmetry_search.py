"""The search for a renaming of words that turns one set of sentences into another.

It is as hard as graph isomorphism. Colour refinement settles most words. The rest fall into groups that share
no sentence, and each group is matched alone, so a guess costs the size of its group and not of the corpus.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable
from typing import NamedTuple

Row = tuple[Hashable, tuple[int, ...]]  # a tag that the renaming must keep, and a sentence
_DEEPEST = 300  # guesses within guesses; Python's stack holds no more


class OutOfBudget(Exception):
    pass


class _Side(NamedTuple):
    rows: list[Row]
    colours: dict[int, int]  # a word can only be renamed to one of its colour


def _recoloured(side: _Side, patterns: dict[Hashable, int], colours: dict[Hashable, int]) -> _Side:
    """Tag each row with its pattern of colours, and colour each word by its places in those patterns."""
    rows: list[Row] = []
    places = defaultdict(list)
    for tag, ids in side.rows:
        pattern = patterns.setdefault((tag, *[side.colours.get(v) for v in ids]), len(patterns))
        rows.append((pattern, ids))
        for position, v in enumerate(ids):
            places[v].append((pattern, position))
    return _Side(rows, {v: colours.setdefault(tuple(sorted(own)), len(colours)) for v, own in places.items()})


def _groups(side: _Side, sizes: Counter[int]) -> list[list[Row]]:
    """The rows cut down to their unsettled words, in groups that share no word. Tags stand for the rest."""
    cut = [(tag, tuple(v for v in ids if sizes[side.colours[v]] > 1)) for tag, ids in side.rows]
    rows_of = defaultdict(list)
    for at, (_, ids) in enumerate(cut):
        for v in ids:
            rows_of[v].append(at)
    groups = []
    while rows_of:
        waiting = rows_of.popitem()[1]
        members = set()
        while waiting:
            if (at := waiting.pop()) not in members:
                members.add(at)
                for v in cut[at][1]:
                    waiting += rows_of.pop(v, ())
        groups.append([cut[at] for at in sorted(members)])
    return groups


def _tags(rows: list[Row]) -> frozenset[tuple[Hashable, int]]:
    return frozenset(Counter(tag for tag, _ in rows).items())


class Search:
    def __init__(self, budget: int) -> None:
        self.budget = budget  # words that may still be read

    def _refined(self, source: _Side, target: _Side) -> tuple[_Side, _Side] | None:
        """Split colours until none splits further; None as soon as the two sides differ."""
        words, before = 2 * sum(len(ids) for _, ids in source.rows), 0
        while True:
            self.budget -= words
            if self.budget < 0:
                raise OutOfBudget
            patterns: dict[Hashable, int] = {}
            colours: dict[Hashable, int] = {}
            source, target = (_recoloured(side, patterns, colours) for side in (source, target))
            if Counter(source.colours.values()) != Counter(target.colours.values()):
                return None
            if len(colours) == before:
                return source, target
            before = len(colours)

    def _guessed(self, source: list[Row], target: list[Row], depth: int) -> dict[int, int] | None:
        """Try each partner for one word. A row that only those two words have makes them a pair."""
        tag, (word, *_) = source[0]
        for partner in dict.fromkeys(ids[0] for own, ids in target if own == tag):
            found = self.renaming([*source, (None, (word,))], [*target, (None, (partner,))], depth + 1)
            if found is not None:
                return found
        return None

    def renaming(self, source: list[Row], target: list[Row], depth: int = 0) -> dict[int, int] | None:
        """A bijection that turns the source's rows into the target's, or None if there is none."""
        if depth > _DEEPEST:
            raise OutOfBudget
        sides = self._refined(_Side(source, {}), _Side(target, {}))
        if sides is None:
            return None
        ours, theirs = sides
        sizes = Counter(ours.colours.values())
        word_of = {colour: v for v, colour in theirs.colours.items()}
        phi = {v: word_of[colour] for v, colour in ours.colours.items() if sizes[colour] == 1}
        unmatched = defaultdict(list)
        for group in _groups(theirs, sizes):
            unmatched[_tags(group)].append(group)
        for group in _groups(ours, sizes):
            # Groups that match one group match each other, so the first that fits is as good as any.
            candidates = unmatched[_tags(group)]
            for at in reversed(range(len(candidates))):
                if (found := self._guessed(group, candidates[at], depth)) is not None:
                    phi |= found
                    del candidates[at]
                    break
            else:
                return None
        return phi
