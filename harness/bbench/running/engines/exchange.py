"""What a program reads and writes: sentences, bracketed trees and losses."""

import re
from collections.abc import Iterable, Iterator, Sequence

from bbench.errors import RunError
from bbench.trees.tree import Span, Tree

_TOKEN = re.compile(r"[()]|[^\s()]+")
_LOSS = re.compile(r"^loss[ \t]+(\S+)[ \t]*$", re.MULTILINE)


def spellings(vocabulary: Sequence[str]) -> list[str]:
    """Each word as a program sees it: with no bracket or space in it, and still unlike every other word."""
    taken, spelled = set(vocabulary), []
    for word in vocabulary:
        safe = re.sub(r"\s", "_", word.replace("(", "-LRB-").replace(")", "-RRB-"))
        while safe != word and safe in taken:
            safe += "_"
        taken.add(safe)
        spelled.append(safe)
    return spelled


def lines(sentences: Iterable[Sequence[str]]) -> str:
    return "".join(f"{' '.join(words)}\n" for words in sentences)


def read_losses(text: str) -> list[float]:
    try:
        return [float(number) for number in _LOSS.findall(text)]
    except ValueError as error:
        raise RunError(f"A line that begins with 'loss' must go on with a number: {error}.") from None


def _groups(text: str) -> Iterator[list[str]]:
    """The tokens of each tree, however it is spread over lines. A bare word is a tree too."""
    group: list[str] = []
    depth = 0
    for token in _TOKEN.findall(text):
        group.append(token)
        depth += (token == "(") - (token == ")")
        if depth <= 0:
            yield group
            group, depth = [], 0
    if group:
        yield group


def _read(tokens: Sequence[str], labelled: bool) -> tuple[list[str], list[Span]]:
    words: list[str] = []
    starts, spans = [], []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == "(":
            starts.append(len(words))
        elif token == ")":
            spans.append((starts.pop(), len(words)))
        elif not (labelled and before == "("):
            words.append(token)
    return words, spans


def _tree(tokens: Sequence[str], words: Sequence[str]) -> Tree:
    """The sentence decides whether the tree has labels: only one reading can give its words."""
    if tokens.count("(") != tokens.count(")"):
        raise ValueError("has brackets that do not pair up")
    for labelled in (False, True):
        leaves, spans = _read(tokens, labelled)
        if leaves == list(words):
            if any(start == end for start, end in spans):
                raise ValueError("has a bracket with no word in it")
            return Tree(len(words), spans)
    raise ValueError("does not have that sentence's words as its leaves")


def read_trees(text: str, sentences: Sequence[Sequence[str]]) -> list[Tree]:
    groups, trees = list(_groups(text)), []
    remedy = "Print one tree for each sentence, in order, and anything else to standard error."
    for number, (tokens, words) in enumerate(zip(groups, sentences, strict=False), 1):
        try:
            trees.append(_tree(tokens, words))
        except ValueError as error:
            raise RunError(
                f"The tree for sentence {number}, {' '.join(words)!r:.200}, {error}: "
                f"{' '.join(tokens)!r:.300}. {remedy}"
            ) from None
    if len(groups) != len(sentences):
        raise RunError(f"The program gave {len(groups)} trees for {len(sentences)} sentences. {remedy}")
    return trees
