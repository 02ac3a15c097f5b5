"""The size of a lean, and the provisional reading, against parsers that are made to fool it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import few_seeds
import simulation as sim
from bbench import Tree
from bbench.statistics.samples import sample
from bbench.statistics.sizes import Sizes, overall_provisional, rare_share
from bbench.statistics.verdicts import Design, weigh
from support import tree

RIGHT, LEFT, EVEN = tree("(a (b (c d)))"), tree("(((a b) c) d)"), tree("((a b) (c d))")


def seeds(*rightward, sentences=100, lost=()):
    """Each seed branches fully right in that many sentences, or left if negative, and evenly elsewhere."""

    def trees(count):
        return [RIGHT if count > 0 else LEFT] * abs(count) + [EVEN] * (sentences - abs(count))

    return [None if count is None else sample(trees(count), lost=lost) for count in rightward]


def sizes(samples, **design):
    design = Design(**design)
    return Sizes(samples, weigh(samples, design), design.sampled)


def test_the_interval_is_students():
    leans = [0.10, 0.14, 0.12, 0.11]
    expected = stats.t.interval(0.95, 3, np.mean(leans), stats.sem(leans))
    found = sizes(seeds(10, 14, 12, 11))
    assert [found.estimates[metric].interval for metric in ("llp", "signed_colless")] == [
        pytest.approx(expected)
    ] * 2
    assert (found.evidence.verdict, found.provisional) == ("undecided", "right")
    assert rare_share(8) == pytest.approx(0.312, abs=1e-3)


@pytest.mark.parametrize(
    ("rightward", "reading"),
    [
        ((-30, -34, -32), "left"),
        ((1, -1, 2, -2), "small"),
        ((30, 31), None),  # too few seeds
        ((100, 100, 100, 100), None),  # a fair coin gives that one time in eight
        ((0, 0, 0, 0), None),
        ((30, 34, 32, 31, None), None),  # the lost seed may be fully left
        ((1, -1, 2, -2, 1, -1, 2, -2, None), None),
    ],
)
def test_the_reading(rightward, reading):
    assert sizes(seeds(*rightward)).provisional == reading


def test_it_is_corrected_for_the_metrics_and_the_corpora():
    def readings(*rightward):
        return [sizes(seeds(*rightward), family=family).provisional for family in (1, 3)]

    assert readings(12, 30, 20, 28) == ["right", None]  # p = 0.012
    assert readings(8, 30, 16, 28) == [None, None]  # p = 0.029


def test_lost_sentences_may_lean_either_way():
    assert sizes(seeds(1, -1, 2, -2, lost=[99])).provisional == "small"
    assert sizes(seeds(1, -1, 2, -2, lost=range(90, 100))).provisional is None


def test_few_sentences_and_flat_trees_get_none():
    assert sizes(seeds(5, 5, 5, 4, sentences=5), sampled=True).provisional is None
    assert sizes([sample([Tree(4, [(0, 4)])] * 9 + [one]) for one in (LEFT, RIGHT) * 5]).provisional is None


def test_a_lean_in_one_kind_of_sentence_is_not_small():
    found = sizes(seeds(3, -1, 4, -2, 4, 2))
    in_a_kind = replace(found, evidence=weigh(found.samples, Design(kinds={"first": np.arange(100) < 12})))
    assert (found.provisional, in_a_kind.provisional) == ("small", None)


def test_corpora_that_disagree_give_none():
    cases = (["right", None], ["right", "left"], ["small", "small"], ["small", None], [])
    assert list(map(overall_provisional, cases)) == ["right", None, "small", None, None]


@pytest.mark.slow
def test_a_fair_parser_seldom_gets_a_lean_from_four_seeds():
    experiment = few_seeds.on_symmetric(sim.built_in("random-split"), "10 words")
    [found] = few_seeds.readings(experiment, 1000, [4])
    assert sum(reading in few_seeds.ANY_LEAN for reading in found) == 25
