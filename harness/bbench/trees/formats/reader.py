"""Opening a file in any of the formats. It is read once, from start to end, so a pipe will do."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Literal, get_args

from bbench.errors import UsageError, unknown
from bbench.trees.formats.brackets import COMMENT, labelled_vote, read_bare, read_labelled, split_trees
from bbench.trees.formats.lines import BadLine, Line, numbered_lines
from bbench.trees.formats.lists import read_lists
from bbench.trees.formats.parse import Parse
from bbench.trees.formats.sentences import read_conllu, read_text

TreeFormat = Literal["labelled", "bare", "lists"]
Format = Literal[TreeFormat, "text", "conllu"]
READINGS = {
    "labelled": "labelled brackets",
    "bare": "brackets with no labels",
    "lists": "nested lists",
    "text": "plain text",
    "conllu": "CoNLL-U",
}
_SAMPLE = 200  # the lines, and then the trees, that a guess rests on
_CONLLU = re.compile(r"\d+([-.]\d+)?((\t[^\t]*){9}|(?=.* _)( +\S+){9})|# (sent_id|text) = .*")
_LISTS = re.compile(r"""\{.*"tree"\s*:|\[[\[\s]*u?["'].*\]$""")
_PRPN_PROMPT = "Input a sentences:"


def _without_chatter(first: str, lines: Iterable[Line]) -> Iterable[Line]:
    """What PRPN's and URNNG's scripts print around their trees."""
    if first == "Model output:":  # each is followed by the gold tree, which must not be taken for PRPN's
        return (line for before, line in pairwise(lines) if before[1].strip() == first)
    if first in ("PRPN (", "PRPN(") or first.startswith(_PRPN_PROMPT):
        answers = ((number, text.removeprefix(_PRPN_PROMPT)) for number, text in lines)
        return (line for line in answers if line[1].startswith("("))
    if re.fullmatch(r"loading model from \S+\.pt", first):
        return (line for line in lines if not line[1].startswith((first, "Corpus F1: ")))
    return lines


def _peek(lines: Iterable[Line]) -> tuple[list[str], Iterator[Line]]:
    """The first lines that are not blank, and all the lines again."""
    seen: list[Line] = []
    rest, head = iter(lines), []
    for line in rest:
        if stripped := line[1].strip():
            head.append(stripped)
        if stripped or (seen and seen[-1][1].strip()):  # a run of blank lines says no more than one
            seen.append(line)
        if len(head) == _SAMPLE:
            break
    return head, chain(seen, rest)


def _guess(head: list[str], trees_only: bool) -> Format | None:
    """None: round brackets, whose labels are still in question."""
    if sum(bool(_CONLLU.fullmatch(line)) for line in head) * 2 > sum(line[0] != "#" for line in head):
        return "conllu"
    telling = [line for line in head if not COMMENT.match(line) and (" " in line or line[0] in "()[{")]
    if sum(bool(_LISTS.match(line)) for line in telling) * 2 > len(telling):
        return "lists"
    if sum(line[0] in "()" for line in telling) * 2 > len(telling) and any(")" in line for line in head):
        return None
    if not trees_only:
        return "text"
    return "lists" if head and head[0][0] in "[{" else None if any("(" in line for line in head) else "text"


class Reader:
    """The sentences of one file. Once the first has been read, `format` is the reading that was taken."""

    def __init__(self, path: Path, format: Format | None, flag: str, trees_only: bool = True) -> None:
        """`flag` is how the user names a format, such as "--format "."""
        choices = get_args(TreeFormat if trees_only else Format)
        if format not in (None, *choices):
            raise unknown("format", str(format), choices)
        self.path, self.format, self._flag, self._trees_only = path, format, flag, trees_only
        self.guessed = format is None

    def _bracketed(self, lines: Iterable[Line]) -> Iterator[Parse]:
        trees = split_trees(lines)
        first = list(islice(trees, _SAMPLE))
        self.format = self.format or ("labelled" if sum(map(labelled_vote, first)) > 0 else "bare")
        labelled = self.format == "labelled"
        for source in chain(first, trees):
            parse = read_labelled(source) if labelled else read_bare(source)
            # Misread, a binary tree without labels keeps one word, and a labelled one is no longer binary.
            suspect = len(parse.words) == 1 if labelled else parse.tree and not parse.tree.is_binary
            if self.guessed and suspect and labelled_vote(source) == (-2 if labelled else 2):
                raise BadLine(
                    parse.line, "this tree seems to differ from the others in having labels or not."
                )
            yield parse

    def _parses(self) -> Iterator[Parse]:
        head, everything = _peek(numbered_lines(self.path))
        if head and self.format != "text":
            head, everything = _peek(_without_chatter(head[0], everything))
        if not head:
            return iter(())
        self.format = self.format or _guess(head, self._trees_only)
        if self._trees_only and self.format in ("text", "conllu"):
            raise UsageError(
                f"{self.path} holds {READINGS[str(self.format)]}, with no constituency trees. "
                "Give bracketed trees, or train on its sentences as a text: or mirror: corpus."
            )
        readers = {"text": read_text, "conllu": read_conllu, "lists": read_lists}
        return readers.get(self.format or "", self._bracketed)(everything)

    def __iter__(self) -> Iterator[Parse]:
        parse = None
        try:
            for parse in self._parses():
                yield parse
        except BadLine as fault:
            hint = ""
            if self.guessed and self.format in ("labelled", "bare"):
                other = "bare" if self.format == "labelled" else "labelled"
                hint = (
                    f" The file was read as {READINGS[str(self.format)]}; {self._flag}{other} changes that."
                )
            if self.guessed and not self._trees_only and self.format != "text":
                hint += f" If it is plain text, add {self._flag}text."
            raise UsageError(f"{self.path}, {fault}{hint}") from None
        if parse is None:
            raise UsageError(f"{self.path} holds no {'trees' if self._trees_only else 'sentences'}.")


def read_trees(path: str | os.PathLike[str], format: TreeFormat | None = None) -> Iterator[Parse]:
    """Yield a file's trees with their words, one at a time. A fault raises UsageError with its line."""
    return iter(Reader(Path(path), format, "format="))
