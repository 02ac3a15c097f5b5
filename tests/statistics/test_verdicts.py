from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy.stats import binom, binomtest

from bbench import Tree, shape
from bbench.statistics.significance import direction_p, draws_for, holm, mirror_p
from bbench.statistics.verdicts import Evidence, overall, weigh
from bbench.util.estimates import Estimate, estimate
from bbench_prpn.decoders import split_at_peaks
from support import baseline_trees, tree

DRAWS = draws_for(0.025)
RIGHT, EVEN = tree("(a (b (c d)))"), tree("((a b) (c d))")


def verdicts(trees, seeds):
    experiments = (trees[at : at + seeds] for at in range(0, len(trees), seeds))
    return Counter(weigh([[own] for own in experiment]).verdict for experiment in experiments)


def test_false_alarms_are_no_more_than_chance_allows():
    found = verdicts(baseline_trees("random-split", 10, 30_000), 30)
    alarms = found["left"] + found["right"] + found["asymmetric"]
    assert 10 <= alarms <= binom.ppf(0.95, 1000, 0.05)
    assert 400 < found["balanced"] < 650  # about half


def test_prpns_decoder_on_noise_is_found_to_lean_right():
    nodes, _ = split_at_peaks(torch.from_numpy(np.random.default_rng(0).random((1, 9000, 10))))
    assert verdicts([Tree(10, spans) for spans in nodes[0, ..., ::2].tolist()], 30)["right"] >= 297


def test_asymmetry_with_an_llp_of_exactly_one_half():
    made_up = [own for own in baseline_trees("random-tree", 10, 600) if shape(own).llp == Fraction(1, 2)]
    lopsided = [own if shape(own).signed_colless > 0 else own.mirror() for own in made_up[:30]]
    evidence = weigh([[own] for own in lopsided])
    assert (evidence.verdict, evidence.direction_p, evidence.lean.mean) == ("asymmetric", 1, 0)


def test_leans_that_cancel_exactly_are_not_a_lean():
    """In floats, the mean of these LLPs misses one half by the same residue for every seed."""
    some = baseline_trees("random-split", 13, 7)
    trees = some + [own.mirror() for own in some]
    evidence = weigh([trees] * 30)
    assert (evidence.verdict, evidence.direction_p, evidence.mirror_p) == ("balanced", 1, 1)


@pytest.mark.parametrize(("seeds", "verdict"), [(1, "undecided"), (6, "undecided"), (7, "right")])
def test_a_verdict_takes_seven_seeds(seeds, verdict):
    evidence = weigh([[RIGHT]] * seeds)
    assert (evidence.verdict, evidence.direction_p) == (verdict, 2 / 2**seeds)
    assert weigh([[EVEN]] * seeds).verdict == verdict.replace("right", "balanced")
    assert evidence.seeds_needed == (7 if seeds < 7 else None)


@pytest.mark.parametrize(("right", "left", "tolerance"), [(10, 3, 1e-12), (28, 14, 0.004)])
def test_equal_leans_give_the_sign_test(right, left, tolerance):
    leans = [Fraction(1, 3)] * right + [Fraction(-1, 3)] * left + [Fraction(0)] * 5
    assert direction_p(leans, DRAWS) == pytest.approx(binomtest(right, right + left).pvalue, abs=tolerance)


def test_the_mirror_test_against_its_definition():
    seeds = list(zip(baseline_trees("random-tree", 6, 9), baseline_trees("random-split", 9, 9), strict=True))

    def statistic(flips):
        total = Counter()
        for at, trees in enumerate(seeds):
            for own in trees:
                own = own.mirror() if flips >> at & 1 else own
                total.update((own.length, span) for span in own.spans)
                total.subtract((own.length, span) for span in own.mirror().spans)
        return sum(count**2 for count in total.values())

    assert mirror_p(seeds, DRAWS) == np.mean([statistic(flips) >= statistic(0) for flips in range(512)])


def test_trees_that_are_not_binary_are_read_by_signed_colless():
    evidence = weigh([[tree("((a b c) d)")]] * 7 + [[RIGHT.mirror()]])
    assert (evidence.metric, evidence.verdict) == ("signed_colless", "left")


def test_the_standard_error():
    assert estimate([Fraction(0), Fraction(1)]) == Estimate(0.5, 0.5)
    assert estimate([Fraction(1)]) == Estimate(1, None)


def test_holm():
    assert holm([0.02, 0.008, 0.012]) == [True, True, True]
    assert holm([0.014, 0.008, 0.013]) == [False, True, False]


def test_the_overall_verdict():
    def cell(lean, direction=1.0, mirror=1.0, se=0.01):
        return Evidence(30, "llp", Estimate(lean, se), direction, mirror)

    assert overall([cell(0.2, 0.001), cell(0)]) == "right"
    assert overall([cell(0.2, 0.001), cell(-0.2, 0.001)]) == "mixed"
    assert overall([cell(0, mirror=0.001), cell(0)]) == "asymmetric"
    assert overall([cell(0.02, 0.02), cell(0)]) == "balanced"  # it would reject alone, but not among two
    assert overall([cell(0, se=0.1), cell(0)]) == overall([]) == "undecided"
