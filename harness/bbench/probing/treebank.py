"""A CoNLL-U file's sentences, with the annotation that the controls predict."""

import re
from collections.abc import Iterable
from pathlib import Path
from sys import intern
from typing import NamedTuple
from unicodedata import normalize

from bbench.errors import UsageError
from bbench.plugin.encoders.encoder import Words
from bbench.trees.formats.lines import BadLine, numbered_lines
from bbench.trees.formats.sentences import Row, conllu_blocks

MAX_WORDS = 500  # scoring every pair of words, and decoding a tree, take memory
BLANK = "_"
NO_HEAD = -1
_TENSE = re.compile(r"(?:^|\|)Tense=([^|]+)")


class Annotation(NamedTuple):
    words: Words
    lemmas: Words
    upos: Words
    xpos: Words
    tenses: Words
    heads: tuple[int, ...]  # words count from 1, and 0 is the root
    relations: Words  # without subtypes, as in the CoNLL 2018 evaluation


class AnnotatedSentence(NamedTuple):
    gold: Annotation
    file: str
    lines: tuple[int, ...]  # of each word

    def fault(self, word: int, message: str) -> UsageError:
        return UsageError(f"{self.file}, line {self.lines[word]}: {message}")

    def is_punctuation(self) -> list[bool]:
        pairs = zip(self.gold.upos, self.gold.relations, strict=True)
        return [tag == "PUNCT" or (tag == BLANK and relation == "punct") for tag, relation in pairs]


def check_length(line: int, words: int) -> None:
    if words > MAX_WORDS:
        raise BadLine(
            line, f"a sentence has {words:,} words, and the limit is {MAX_WORDS}. Split or remove it."
        )


def _word(row: Row, length: int) -> tuple[str, str, str, str, str, int, str]:
    line, fields = row
    _, word, lemma, upos, xpos, features, head, relation = (
        intern(normalize("NFC", field.strip() or field)) for field in fields[:8]
    )
    if not all(field.strip() for field in (upos, xpos, features, head, relation)):
        raise BadLine(line, "a field is empty. CoNLL-U writes _ for no value.")
    if head != BLANK and not (re.fullmatch(r"\d{1,9}", head) and int(head) <= length):
        raise BadLine(line, f"the head is {head!r:.40}, and must be a number from 0 to {length}.")
    tense = found[1] if (found := _TENSE.search(features)) else BLANK
    number = NO_HEAD if head == BLANK else int(head)
    return word, lemma, upos, xpos, intern(tense), number, intern(relation.partition(":")[0])


def read_treebank(path: Path) -> list[AnnotatedSentence]:
    sentences = []
    try:
        for rows in conllu_blocks(numbered_lines(path)):
            check_length(rows[0][0], len(rows))
            columns = zip(*(_word(row, len(rows)) for row in rows), strict=True)
            sentences.append(
                AnnotatedSentence(Annotation(*columns), str(path), tuple(line for line, _ in rows))
            )
    except BadLine as fault:
        raise UsageError(f"{path}, {fault}") from None
    if not sentences:
        raise UsageError(f"{path} holds no sentences. Give a CoNLL-U file.")
    if all(word == BLANK for sentence in sentences for word in sentence.gold.words):
        raise UsageError(
            f"Every word of {path} is _. Merge its text in first, as the treebank's README says."
        )
    return sentences


def require_column(sentences: Iterable[AnnotatedSentence], column: str, remedy: str) -> None:
    for sentence in sentences:
        if BLANK in (values := getattr(sentence.gold, column)):
            name = "DEPREL" if column == "relations" else column.upper()
            raise sentence.fault(values.index(BLANK), f"the word has no {name}. {remedy}")


def require_trees(sentences: Iterable[AnnotatedSentence]) -> None:
    for sentence in sentences:
        heads = sentence.gold.heads
        if NO_HEAD in heads:
            raise sentence.fault(heads.index(NO_HEAD), "the word has no head. This needs dependency trees.")
        if len(roots := [at for at, head in enumerate(heads) if head == 0]) > 1:
            raise sentence.fault(roots[1], "a second word has head 0. A sentence must have one root.")
        above = [0, *heads]
        for _ in range(len(heads).bit_length()):
            above = [above[word] for word in above]  # twice as far up the tree
        if stuck := max(above):
            raise sentence.fault(
                stuck - 1, "the heads run in a circle through this word. They must form a tree."
            )
