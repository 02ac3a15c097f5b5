"""Corpora and ensembles as a paper would name them, in place of their specs."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from bbench.analysis.cells import CellSummary
from bbench.corpora.kinds import weighted
from bbench.util.wording import counted

_GENERATED = {"ngram": "n-grams", "palindrome": "palindromes", "grammar": "grammar", "chain": "chains"}
_FROM_A_FILE = {
    "text": "the text {}",
    "treebank": "the treebank {}",
    "mirror": "the text {} with its reverse",
}


def _file_name(cell: CellSummary) -> str:
    """From a label such as `treebank:news.ptb`, with what sets it apart from others of that name."""
    name, bracket, marks = cell.labels.corpus.partition(":")[2].partition(" (")
    return PurePath(name.removesuffix(" reversed")).stem + bracket + marks


def _direction(cell: CellSummary) -> str:
    return " reversed" if cell.about.corpus.endswith(",reverse=true") else ""


def _short_name(cell: CellSummary) -> str:
    kind = cell.about.corpus.partition(":")[0]
    if cell.about.corpus_name or kind not in _GENERATED | _FROM_A_FILE:
        return cell.labels.corpus
    name = _GENERATED.get(kind) or _file_name(cell)
    return ("mirrored " if kind == "mirror" else "") + name + _direction(cell)


def plain_names(cells: Sequence[CellSummary]) -> dict[str, str]:
    """By label. Corpora that would share a name keep their labels."""
    names = {cell.labels.corpus: _short_name(cell) for cell in cells}
    uses = Counter(names.values())
    return {label: name if uses[name] == 1 else label for label, name in names.items()}


def plain_parser(label: str) -> str:
    return re.sub(r"^ensemble \(of=(.*), twins=true\)$", r"\1 with twin", label)


def _preparation(cell: CellSummary) -> Iterator[str]:
    """What was done to a file's sentences."""
    spec = cell.about.corpus
    if not re.search(",(test|split)=", spec):
        yield "taken from the training text"
    if cell.about.facts.dropped.get("punctuation"):
        yield "with punctuation removed"
    if ",normalise=true" in spec:
        yield "in lower case and with numbers folded"
    if rare := re.search(r",min_count=(\d+)", spec):
        yield f"with words seen under {rare[1]} times made unknown"


def description(cell: CellSummary) -> str:
    """What the corpus is, for a sentence of prose."""
    about = cell.about
    kind = about.corpus.partition(":")[0]
    if spec := weighted(about.corpus.removesuffix(",reverse=true")):
        windows = f"{spec.M}-grams of a sentence of {spec.L} words"
        text = f"palindromes made of the {windows}" if kind == "palindrome" else f"the {windows}"
        text += "" if spec.w == 1 else f", weighted by w = {spec.w}"
    elif kind == "grammar":
        text = "a generated grammar with gold trees and held-out test sentences"
    elif kind in _FROM_A_FILE:
        name = about.corpus_name.removesuffix(" reversed") if about.corpus_name else _file_name(cell)
        text = _FROM_A_FILE[kind].format(name)
        tested = f"{counted(len(cell.lengths), 'test sentence')} of up to {cell.lengths.max()} words"
        return f"{text}{_direction(cell)} ({', '.join([tested, *_preparation(cell)])})"
    else:
        return _short_name(cell)
    return text + _direction(cell) + (f" ({about.corpus_name})" if about.corpus_name else "")
