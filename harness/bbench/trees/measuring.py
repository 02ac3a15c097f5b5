"""The shape of a stream of trees, and their F1 against gold trees. It keeps numbers, never the trees."""

import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise, zip_longest
from math import fsum, nan, sqrt
from pathlib import Path
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from bbench.errors import UsageError, unknown
from bbench.trees.f1 import F1, Baselines, Tally
from bbench.trees.formats.parse import Parse, Punctuation
from bbench.trees.formats.reader import Reader, TreeFormat
from bbench.trees.metrics import METRICS, shape
from bbench.trees.same_shape import SameShape
from bbench.trees.tree import Tree
from bbench.util.estimates import Difference, Estimate, difference

_BAND_STARTS = (3, 6, 11, 21, 41)


@dataclass(frozen=True)
class Band:
    """The trees of some lengths."""

    shortest: int
    longest: int
    trees: int
    metrics: dict[str, Estimate]
    sentence_f1: float | None


@dataclass(frozen=True)
class Measurement:
    file: str | None
    format: str | None  # the reading that was taken
    gold_format: str | None
    punctuation: Punctuation
    trees: int  # all that were read
    left_out: int  # of those: under 3 words, or over max_length
    too_long: int  # of those left out
    binary: int  # of those measured
    metrics: dict[str, Estimate]  # over the trees; there is an LLP only if all of them are binary
    by_length: list[Band]
    f1: F1 | None
    baselines: dict[str, F1] | None
    #: For each measured tree: its `length`, each metric (NaN for no LLP) and, with gold trees, its `f1`.
    values: dict[str, NDArray[np.float64]] = field(repr=False, compare=False)
    f1_intervals: dict[str, tuple[float, float] | None] | None = None  # 95%, over sentences
    excess: dict[str, Difference] | None = None  # F1 minus the same-shape baseline
    lone_lengths: int | None = None  # sentences whose length no other has, which claim no excess

    def as_json(self) -> dict[str, Any]:
        def flat(fields: dict[str, Any]) -> dict[str, Any]:
            return fields | fields.pop("metrics")

        fields = flat({name: value for name, value in asdict(self).items() if name != "values"})
        return fields | {"by_length": [flat(band) for band in fields["by_length"]]}


def _estimate(values: NDArray[np.float64]) -> Estimate:
    n = len(values)
    if n == 0 or np.isnan(values).any():
        return Estimate(None, None)
    mean = fsum(values) / n
    return Estimate(mean, sqrt(fsum((values - mean) ** 2) / (n - 1) / n) if n > 1 else None)


def _bands(values: dict[str, NDArray[np.float64]]) -> Iterator[Band]:
    lengths = values["length"]
    for start, end in pairwise((*_BAND_STARTS, np.inf)):
        if (own := (start <= lengths) & (lengths < end)).any():
            metrics = {name: _estimate(values[name][own]) for name in METRICS}
            f1 = _estimate(values["f1"][own]).mean if "f1" in values else None
            yield Band(int(lengths[own].min()), int(lengths[own].max()), int(own.sum()), metrics, f1)


def _difference(ours: Sequence[str], gold: Sequence[str]) -> str:
    at = next(at for at, (one, other) in enumerate(zip_longest(ours, gold)) if one != other)
    ours, gold = ours[at : at + 8], gold[at : at + 8]
    _, _, our_end, _, gold_end = SequenceMatcher(None, ours, gold).get_opcodes()[0]
    one, other = (
        repr(" ".join(words)[:200]) if words else "nothing" for words in (ours[:our_end], gold[:gold_end])
    )
    return f"at word {at + 1} it has {one} where the gold tree has {other}"


def _aligned(ours: Reader, gold: Reader, punctuation: Punctuation) -> Iterator[tuple[Parse, Parse]]:
    """Pairs of trees over the same words. The gold tags say what is punctuation."""
    for number, (parse, reference) in enumerate(zip_longest(ours, gold), 1):
        if parse is None or reference is None:
            shorter, longer = (ours, gold) if parse is None else (gold, ours)
            raise UsageError(
                f"{shorter.path} ends after tree {number - 1:,}, and {longer.path} goes on. "
                "Give the same sentences in the same order."
            )
        if punctuation == "drop":
            kept = reference.not_punctuation()
            if parse.words == reference.words:
                parse = parse.keeping(kept)
            reference = reference.keeping(kept)
            if parse.words != reference.words:
                parse = parse.without_punctuation()
        if parse.words != reference.words:
            remedy = "Give the same sentences in the same order."
            if punctuation == "keep" and parse.words == reference.without_punctuation().words:
                remedy = "They differ only in punctuation; --punctuation drop removes it from both."
            elif ours.format == "lists":
                remedy += " DIORA keeps the order with --retain_file_order."
            raise UsageError(
                f"Sentence {number:,} differs between {ours.path}, line {parse.line}, and {gold.path}, "
                f"line {reference.line}: {_difference(parse.words, reference.words)}. {remedy}"
            )
        yield parse, reference


def _pairs(
    source: Reader | Iterable[Tree], gold: Reader | None, punctuation: Punctuation
) -> Iterator[tuple[Tree | None, Tree | None]]:
    if not isinstance(source, Reader):
        if gold or punctuation == "drop":
            raise UsageError("Trees without their words cannot be scored or lose punctuation. Give a file.")
        for tree in source:
            if not isinstance(tree, Tree):
                raise UsageError(f"Give a path or bbench.Tree objects, not {type(tree).__name__} objects.")
            yield tree, None
    elif gold:
        yield from ((ours.tree, theirs.tree) for ours, theirs in _aligned(source, gold, punctuation))
    else:
        for parse in source:
            yield (parse.without_punctuation() if punctuation == "drop" else parse).tree, None


def measure_stream(
    source: Reader | Iterable[Tree], gold: Reader | None, punctuation: Punctuation, max_length: int | None
) -> Measurement:
    if punctuation not in get_args(Punctuation):
        raise unknown("treatment of punctuation", punctuation, get_args(Punctuation))
    rows = array("d")
    tally, baselines, same_shape = Tally(), Baselines(), SameShape()
    read = too_long = 0
    for tree, reference in _pairs(source, gold, punctuation):
        read += 1
        if tree and max_length is not None and tree.length > max(max_length, 2):
            too_long += 1
        elif tree and (measured := shape.__wrapped__(tree)):  # past the cache, which would hold the trees
            rows.append(tree.length)
            rows.extend([nan if value is None else value.numerator / value.denominator for value in measured])
            if reference:
                tally.add(tree, reference)
                baselines.add(reference)
                same_shape.add(tree, reference)
    names = ("length", *METRICS)
    values = dict(zip(names, np.array(rows).reshape(-1, len(names)).T, strict=True))
    if gold:
        values["f1"] = np.array(tally.by_sentence)
    measurement = Measurement(
        file=str(source.path) if isinstance(source, Reader) else None,
        format=source.format if isinstance(source, Reader) else None,
        gold_format=gold.format if gold else None,
        punctuation=punctuation,
        trees=read,
        left_out=read - len(values["length"]),
        too_long=too_long,
        binary=int(np.isfinite(values["llp"]).sum()),
        metrics={name: _estimate(values[name]) for name in METRICS},
        by_length=list(_bands(values)),
        f1=tally.f1(),
        baselines=baselines.f1() or None,
        values=values,
    )
    if (habit := same_shape.habit()) is None:
        return measurement
    over_sentences = partial(difference, deterministic=True)
    return replace(
        measurement,
        baselines=baselines.f1() | {"same-shape": habit.baseline},
        f1_intervals={kind: over_sentences([own], (0, 1)).interval for kind, own in tally.shares().items()},
        excess={
            kind: over_sentences([own], (-1, 1), mean=getattr(habit.excess, kind))
            for kind, own in habit.shares.items()
        },
        lone_lengths=habit.alone,
    )


def measure(
    trees: str | os.PathLike[str] | Iterable[Tree],
    *,
    gold: str | os.PathLike[str] | None = None,
    punctuation: Punctuation = "keep",
    max_length: int | None = None,
    format: TreeFormat | None = None,
    gold_format: TreeFormat | None = None,
) -> Measurement:
    """Measure a file of trees, as `bbench measure` does, or trees in memory."""
    source = Reader(Path(trees), format, "format=") if isinstance(trees, str | os.PathLike) else trees
    reference = None if gold is None else Reader(Path(gold), gold_format, "gold_format=")
    return measure_stream(source, reference, punctuation, max_length)
