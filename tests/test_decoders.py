"""The decoders, against their definitions and their authors' functions; and `check_decoder`."""

import json
import os
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from bbench import RunError, Tree, UsageError, check_decoder, decoders, shape
from bbench.trees.formats.bracketed import Bracketed
from bbench.trees.formats.writing import labelled
from support import all_binary_trees

#: The trees that Kim et al.'s and Wu et al.'s functions gave for `scores`; see docs/studies/agreement.md.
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


def random_trees(count, n, rng):
    return [decoders.split(rng.random(n - 1)) for _ in range(count)]


@pytest.mark.parametrize("n", range(1, 8))
def test_the_average_has_the_most_votes(n):
    trees = [*random_trees(4, n, np.random.default_rng(n)), Tree(n, [(0, n)])]

    def votes(tree):
        return sum(span in voter.spans for span in tree.spans for voter in trees)

    found = decoders.average(trees)
    assert found.is_binary and votes(found) == max(map(votes, all_binary_trees(n)))
    assert decoders.average(trees[:1]) == trees[0]


def test_tied_votes_add_no_lean():
    rng = np.random.default_rng(0)
    pairs = [random_trees(2, 20, rng) for _ in range(400)]
    fair, first = (np.mean([shape(decoders.average(it, rule)).llp for it in pairs]) for rule in (rng, min))
    assert abs(fair - 0.5) < 0.015 and abs(first - 0.58) < 0.015


@pytest.mark.parametrize("trees", [[], [Tree(2, [(0, 2)]), Tree(3, [(0, 3)])], [[(0, 2)]]])
def test_only_trees_of_one_length_are_averaged(trees):
    with pytest.raises(RunError, match="one length"):
        decoders.average(trees)


@pytest.mark.slow
def test_the_average_against_its_authors_code(monkeypatch):
    if not (source := Path(os.environ.get("BBENCH_SOURCES", "none"), "ED4UCP")).exists():
        pytest.skip("needs the repository ED4UCP in BBENCH_SOURCES")
    monkeypatch.syspath_prepend(source)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from library.ensemble import ensemble

    rng, untied = np.random.default_rng(0), 0
    for _ in range(1000):
        trees = random_trees(rng.integers(1, 10), n := int(rng.integers(3, 16)), rng)
        [theirs] = ensemble([[labelled(tree, ["w"] * n, ["X"] * n)] for tree in trees])
        theirs = next(Bracketed("labelled", "", {}).read([(1, theirs)])).tree
        fair = decoders.average(trees, rng)
        untied += not fair.ties
        assert decoders.average(trees, min) == theirs and (fair.ties or fair == theirs)
    assert 300 < untied < 700
