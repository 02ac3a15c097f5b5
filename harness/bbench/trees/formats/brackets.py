"""Trees in round brackets, with labels or without. Nothing here recurses, so depth costs no stack."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bbench.trees.formats.lines import MAX_WORDS, BadLine, Line, check_length
from bbench.trees.formats.parse import PUNCTUATION_TAGS, WORD_TAGS, Parse, unescaped
from bbench.trees.tree import Span, Tree

MAX_TOKENS = 20 * MAX_WORDS
# Only ASCII space separates: Keyaki has U+3000 in a label.
_TOKEN = re.compile(r"[()]|[^()\s]+", re.ASCII)
_EMPTY = re.compile(r"\*(.*\*)?(-\d+)?")  # *, *pro*, *T*-1
_LABEL = re.compile(r"[A-Z][^a-z;]*(;.*)?|-[A-Z]+-|[$,.:`'#]+")
COMMENT = re.compile(r"\s*(#\s|;;|\*x\*)")


class Tokens(NamedTuple):
    """One tree, not yet read."""

    tokens: list[str]
    starts: list[tuple[int, int]]  # for each of its lines: the place of its first token, and its number

    def line_of(self, at: int) -> int:
        return next(number for first, number in reversed(self.starts) if first <= at)


def _tokens(line: str) -> list[str]:
    if line.isprintable():  # its only space is U+0020, so the quicker way gives the same tokens
        return line.replace("(", " ( ").replace(")", " ) ").split()
    return _TOKEN.findall(line)


def split_trees(lines: Iterable[Line]) -> Iterator[Tokens]:
    """Cut a file where its brackets balance. A word alone on a line is a sentence of one word."""
    tokens: list[str] = []
    depth, starts = 0, []
    for number, line in lines:
        found = _tokens(line.strip(" \n"))
        closes = line.count(")")
        if depth > closes:  # the tree cannot end here
            starts.append((len(tokens), number))
            tokens += found
            depth += line.count("(") - closes
        elif depth or not (COMMENT.match(line) and len(found) > 1):
            starts.append((len(tokens), number))
            for token in found:
                if token == "(":
                    depth += 1
                elif not depth:
                    if token.isspace():
                        continue
                    if token == ")":
                        raise BadLine(number, "a closing bracket has no opening one. Balance the brackets.")
                    if len(line.split()) > 1 or len(found) > 1:
                        raise BadLine(
                            number,
                            f"{token!r:.60} stands outside any brackets. Remove it, or balance the brackets.",
                        )
                elif token == ")":
                    depth -= 1
                tokens.append(token)
                if not depth:
                    yield Tokens(tokens, starts)
                    tokens, starts = [], [(0, number)]
            if not depth:
                starts = []
        if len(tokens) > MAX_TOKENS:
            raise BadLine(
                starts[0][1],
                f"the tree that starts here is never closed, or has over {MAX_WORDS:,} words, the limit.",
            )
    if depth:
        raise BadLine(starts[0][1], "the tree that starts here is never closed. Balance its brackets.")


def _parse(words: list[str], tags: list[str], spans: list[Span], line: int) -> Parse:
    check_length(line, len(words))
    tree = Tree(len(words), spans) if words else None
    return Parse(tuple([unescaped(w) if "RB-" in w else w for w in words]), tuple(tags), tree, line)


def read_bare(source: Tokens) -> Parse:
    """Every token is a word."""
    words: list[str] = []
    spans, opened = [], []
    for at, token in enumerate(source.tokens):
        if token == "(":
            opened.append(len(words))
        elif token != ")":
            words += token.split()
        elif opened[-1] == len(words):
            raise BadLine(source.line_of(at), "a pair of brackets is empty. Remove it.")
        else:
            spans.append((opened.pop(), len(words)))
    return _parse(words, [""] * len(words), spans, source.line_of(0))


def _is_word(tag: str, leaf: str, under_root: bool) -> bool:
    if tag == "ID":
        return not (under_root or ";" in leaf)
    if leaf[0] == "*" and tag not in WORD_TAGS and tag not in PUNCTUATION_TAGS and _EMPTY.fullmatch(leaf):
        return False
    return tag != "-NONE-"


def read_labelled(source: Tokens) -> Parse:
    """The first token in each bracket is its label. Only the outermost bracket may go without."""
    tokens = source.tokens
    words: list[str] = []
    tags: list[str] = []
    spans: list[Span] = []
    opened: list[int] = []
    if len(tokens) == 1:
        raise BadLine(source.line_of(0), f"{tokens[0]!r:.60} stands outside any brackets. Remove it.")
    wrapped = tokens[1] in ("(", "ROOT", "TOP")
    at, end = 0, len(tokens)
    while at < end:
        token = tokens[at]
        if token == ")":
            if len(words) - (start := opened.pop()) > 1:
                spans.append((start, len(words)))
            at += 1
        elif token != "(":
            if not token.isspace():
                if len(opened) == 1 and tokens[1] == "(":
                    raise BadLine(source.line_of(at), f"the bracket around {token!r:.60} has no label.")
                words.append(token)
                tags.append("")
            at += 1
        elif (label := tokens[at + 1]) == "(" and at == 0:
            opened.append(0)
            at += 1
        elif label == "(" or label == ")":
            raise BadLine(source.line_of(at), "a bracket has no label. Give it one, or remove it.")
        elif (leaf := tokens[at + 2]) == ")":
            raise BadLine(source.line_of(at), f"the bracket ({label:.60} ) holds no word. Give it one.")
        elif leaf != "(" and tokens[at + 3] == ")":
            if _is_word(label, leaf, wrapped and len(opened) == 1):
                words.append(leaf)
                tags.append(label)
            at += 4
        else:
            opened.append(len(words))
            at += 2
    return _parse(words, tags, spans, source.line_of(0))


def labelled_vote(source: Tokens) -> int:
    """Whether a tree looks labelled: ±2 when the other reading is absurd, ±1 for a guess, 0 for no sign."""
    tokens = [token for token in source.tokens if not token.isspace()]
    heads, others, sizes = [], [], []
    opened: list[int] = []
    headless = tagged = 0
    for at, token in enumerate(tokens):
        if token == ")":
            sizes.append(opened.pop())
            continue
        if opened:
            opened[-1] += 1
        first = at > 0 and tokens[at - 1] == "("
        if token == "(":
            opened.append(0)
            headless += first and at > 1
        elif first:
            heads.append(token)
        else:
            others.append(token)
            headless += len(opened) == 1 and tokens[1] == "("
            tagged += at > 1 and tokens[at - 2] == "(" and tokens[at + 1] == ")"
    if not heads:
        return 0
    if not others:
        return -1  # PRPN puts each word in brackets of its own
    labels = sum(bool(_LABEL.fullmatch(head)) for head in heads)
    if set(sizes) == {2}:  # binary without labels, or one word under a chain of labels
        if labels == len(heads) and not headless:
            return 0 if all(map(_LABEL.fullmatch, others)) else 1
        return -2 if headless or (labels == 0 and len(heads) > 1) else -1
    if labels == len(heads) and (len(heads) > 1 or not headless):
        return 2 if len(set(heads) - set(others)) > 1 and not headless else 1
    if headless:
        return -1
    return 1 if tagged == len(others) and 1 not in sizes[:-1] else -1
