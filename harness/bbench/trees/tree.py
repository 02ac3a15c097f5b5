"""The one tree type: every parser's output is normalised to it and validated as it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from operator import index
from typing import Self

Span = tuple[int, int]


class InvalidTree(ValueError):
    """The spans do not form a tree over the sentence."""


@dataclass(frozen=True, init=False)
class Tree:
    """An unlabelled tree over `length` words, as half-open spans `(start, end)` with parents first.

    Repeated spans and single words are dropped. The whole sentence must be among the spans: supplying
    it here would let inclusive spans pass for a different tree.
    """

    length: int
    spans: tuple[Span, ...]
    #: How many splits of three or more words had equal best scores, if the parser counts that.
    ties: int | None = field(compare=False, repr=False)

    def __init__(self, length: int, spans: Iterable[Sequence[int]], *, ties: int | None = None) -> None:
        try:
            pairs = {(index(start), index(end)) for start, end in spans}
        except (TypeError, ValueError):
            raise InvalidTree("a tree is a list of [start, end] pairs of integers") from None
        if length < 1:
            raise InvalidTree("a tree needs at least one word")
        for start, end in pairs:
            if not 0 <= start < end <= length:
                raise InvalidTree(f"[{start}, {end}] is not a half-open span of {length} words")
        if length > 1 and (0, length) not in pairs:
            raise InvalidTree(f"the whole sentence, [0, {length}], is not among the spans")
        ordered = sorted((span for span in pairs if span[1] - span[0] > 1), key=lambda s: (s[0], -s[1]))
        ancestors: list[Span] = []
        for span in ordered:
            while ancestors and ancestors[-1][1] <= span[0]:
                ancestors.pop()
            if ancestors and ancestors[-1][1] < span[1]:
                raise InvalidTree(f"spans {list(ancestors[-1])} and {list(span)} cross")
            ancestors.append(span)
        object.__setattr__(self, "length", length)
        object.__setattr__(self, "spans", tuple(ordered))
        object.__setattr__(self, "ties", None if ties is None else index(ties))

    @classmethod
    def from_spans(cls, spans: Sequence[Sequence[int]]) -> Self:
        """Read a stored tree, whose widest span gives its length."""
        return cls(max((end for _, end in spans), default=1), spans)

    @classmethod
    def from_splits(cls, length: int, split: Callable[[int, int], int]) -> Self:
        """Build a binary tree top-down; `split(start, end)` gives the first word of the right child."""
        spans, waiting = [], [(0, length)]
        while waiting:
            start, end = waiting.pop()
            if end - start > 1:
                middle = split(start, end)
                if not start < middle < end:
                    raise InvalidTree(f"[{start}, {end}] cannot split at {middle}")
                spans.append((start, end))
                waiting += [(middle, end), (start, middle)]
        return cls(length, spans)

    @property
    def is_binary(self) -> bool:
        return len(self.spans) == self.length - 1

    def mirror(self) -> "Tree":
        """The same tree read from right to left."""
        return Tree(self.length, [(self.length - end, self.length - start) for start, end in self.spans])

    def child_sizes(self) -> Iterator[list[int]]:
        """For each inner node, how many leaves each of its children has, left to right."""
        widest: dict[int, int] = {}  # start -> end of the widest span below the current one
        for start, end in reversed(self.spans):
            sizes, at = [], start
            while at < end:
                stop = widest.get(at, at + 1)
                sizes.append(stop - at)
                at = stop
            widest[start] = end
            yield sizes

    def brackets(self, words: Sequence[str]) -> str:
        """The tree for people to read, such as `(a (b c))`."""
        opens = Counter(start for start, _ in self.spans)
        closes = Counter(end - 1 for _, end in self.spans)
        return " ".join(
            "(" * opens[at] + word + ")" * closes[at]
            for at, word in zip(range(self.length), words, strict=True)
        )
