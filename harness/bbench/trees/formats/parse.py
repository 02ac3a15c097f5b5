"""One sentence of a file: its words, their tags, and its tree if it has one."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, compress
from typing import Literal

from bbench.trees.tree import Tree

Punctuation = Literal["keep", "drop"]

PUNCTUATION_TAGS = frozenset(", . : `` '' -LRB- -RRB- HYPH NFP PU QUOT PUNCT".split())  # noqa: SIM905
#: The Penn Treebank's and Universal Dependencies' tags that make a word of a mark: (POS '), (SYM *).
WORD_TAGS = frozenset(
    "# $ ADD CC CD DT FW IN JJ LS NN NNP NNPS NNS POS RB SYM TO UH VB VBD VBG VBN VBP VBZ "  # noqa: SIM905
    "ADP CCONJ NOUN PART".split()
)
_SPOKEN_MARKS = "#%&*@§‰＃％＆＊＠"


def is_punctuation(word: str, tag: str) -> bool:
    """A tag that bbench knows decides. Otherwise the characters do."""
    if tag in PUNCTUATION_TAGS or tag in WORD_TAGS:
        return tag in PUNCTUATION_TAGS
    return all(c == "`" or (unicodedata.category(c)[0] == "P" and c not in _SPOKEN_MARKS) for c in word)


def escaped(word: str) -> str:
    return word.replace("(", "-LRB-").replace(")", "-RRB-")


def unescaped(word: str) -> str:
    return word.replace("-LRB-", "(").replace("-RRB-", ")")


def written(tree: Tree, words: Sequence[str]) -> str:
    """Bare brackets that can be read back, whatever the words."""
    return tree.brackets([escaped(word) for word in words])


@dataclass(frozen=True)
class Parse:
    words: tuple[str, ...]
    tags: tuple[str, ...]  # "" for a word that has none
    tree: Tree | None  # None in a file of plain sentences, and when there are no words
    line: int  # where it starts in its file

    def __str__(self) -> str:
        return written(self.tree, self.words) if self.tree else " ".join(self.words)

    def not_punctuation(self) -> list[bool]:
        return [not is_punctuation(word, tag) for word, tag in zip(self.words, self.tags, strict=True)]

    def keeping(self, kept: Sequence[bool]) -> "Parse":
        """The sentence with only the marked words. Constituents shrink around them."""
        if all(kept):
            return self
        before = [0, *accumulate(map(int, kept))]
        tree = None
        if self.tree and before[-1]:
            spans = ((before[start], before[end]) for start, end in self.tree.spans)
            tree = Tree(before[-1], (span for span in spans if span[0] < span[1]))
        return Parse(tuple(compress(self.words, kept)), tuple(compress(self.tags, kept)), tree, self.line)

    def without_punctuation(self) -> "Parse":
        return self.keeping(self.not_punctuation())
