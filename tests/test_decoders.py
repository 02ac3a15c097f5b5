"""The decoders, against their definitions and their authors' functions; and `check_decoder`."""

import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from bbench import RunError, Tree, UsageError, check_decoder, decoders
from support import all_binary_trees

#: The trees that Kim et al.'s and Wu et al.'s functions gave for `scores`; see docs/decoders.md.
ORACLE = json.loads(Path(__file__).with_name("decoders_oracle.json").read_text())


def scores(n, *shape):
    return np.random.default_rng(n).random(shape)


@pytest.mark.parametrize("n", range(1, 16))
def test_they_give_their_authors_trees(n):
    ours = {
        "split": decoders.split(scores(n, n - 1)),
        "coo": decoders.coo(scores(n, n - 1), reads="gap"),
        "mart": decoders.mart(scores(n, n, n)),
    }
    assert ours == {name: Tree(n, trees[n - 1]) for name, trees in ORACLE.items()}


@pytest.mark.parametrize("n", range(1, 8))
def test_cky_finds_the_best_total(n):
    table = scores(n, n + 1, n + 1) - 0.5
    assert decoders.cky(table) == max(
        all_binary_trees(n), key=lambda tree: sum(table[span] for span in tree.spans)
    )


def test_ties_are_counted_once_and_settled_by_the_generator_alone():
    assert [decoders.coo(d, min).ties for d in ([0, 2, 1, 2, 0], [0, 3, 2, 1, 1])] == [1, 0]
    assert decoders.coo([0, 2, 1, 2, 0], min).brackets("abcde") == "(a (b (c (d e))))"
    rng = np.random.default_rng(0)
    before = rng.bit_generator.state
    assert decoders.split([1, 5, 3, 2], rng).ties == 0 and rng.bit_generator.state == before
    # Sums of 0.1 differ in their last bit, which must not choose the tree.
    found = Counter(decoders.cky(np.full((10, 10), 0.1), rng) for _ in range(300))
    assert len(found) > 150 and all(tree.ties for tree in found)


@pytest.mark.parametrize(
    ("decode", "given"),
    [(decoders.split, [1, float("nan")]), (decoders.split, [[1]]), (decoders.mart, np.ones((2, 3)))],
)
def test_scores_that_mean_nothing_are_refused(decode, given):
    with pytest.raises(RunError):
        decode(given)


def by_gaps(choose):
    return lambda gaps: Tree.from_splits(len(gaps) + 1, lambda i, j: i + 1 + choose(gaps[i : j - 1]))


@pytest.mark.parametrize(
    ("function", "reads"),
    [
        (decoders.split, "gap"),
        (decoders.cky, "span"),
        (lambda pairs, generator: decoders.split(pairs.diagonal(1) + pairs.diagonal(-1), generator), "pair"),
        (lambda words: decoders.split(words[1:] + words[:-1]).spans, "word"),
        (by_gaps(lambda own: random.choices(range(len(own)), own)[0]), "gap"),  # it samples its tree
    ],
)
def test_a_fair_decoder_passes(function, reads):
    assert check_decoder(function, reads=reads).llp == pytest.approx(0.5, abs=0.03)


EVERY = {"noise", "mirroring", "equal scores"}


@pytest.mark.parametrize(
    ("function", "reads", "faults", "words"),
    [
        (decoders.coo, "word", EVERY, 3),
        (decoders.mart, "pair", EVERY, 3),
        (by_gaps(np.argmax), "gap", {"equal scores"}, 3),
        (lambda gaps: decoders.split(np.roll(gaps, len(gaps) > 6)), "gap", {"mirroring"}, 8),
        (
            by_gaps(lambda own: min(random.choices(range(len(own)), k=2))),
            "gap",
            {"noise", "equal scores"},
            None,
        ),
    ],
)
def test_an_unfair_one_fails_with_a_smallest_example(function, reads, faults, words):
    report = check_decoder(function, reads=reads, strict=False)
    assert set(report.faults) >= faults and not report and ("noise" in report.faults) == ("noise" in faults)
    assert (report.example and report.example.tree.length) == words
    if words:
        given, mirrored = np.array(report.example.scores), np.array(report.example.mirrored_scores)
        assert (np.flip(given) == mirrored).all() and function(given).mirror() != function(mirrored)
    with pytest.raises(AssertionError, match="not fair"):
        check_decoder(function, reads=reads)


def test_the_wrong_kind_of_scores_is_named():
    with pytest.raises(UsageError, match="Check `reads`"):
        check_decoder(decoders.split, reads="word")


def test_neither_loads_torch():
    code = "import sys, bbench; bbench.check_decoder(bbench.decoders.split); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
