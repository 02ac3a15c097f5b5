"""The baselines against their exact expectations."""

import numpy as np
import pytest
from scipy.stats import chisquare

import simulation
from bbench import decoders, shape
from support import all_binary_trees, baseline_trees


def assert_means(trees, llp, colless, signed):
    values = np.array([shape(tree)[:3] for tree in trees], dtype=float)
    errors = values.std(axis=0) / np.sqrt(len(values))
    for mean, error, expected in zip(values.mean(axis=0), errors, (llp, colless, signed), strict=True):
        assert expected is None or abs(mean - expected) <= 4 * error + 5e-5


@pytest.mark.parametrize(
    ("name", "n", "llp", "colless", "signed"),
    [
        ("left-branching", 10, 0, 1, -1),
        ("right-branching", 10, 1, 1, 1),
        ("balanced", 10, 0.5, None, 0),
        ("random-split", 10, 0.5, 0.3565, 0),
        ("random-split", 20, 0.5, 0.2256, 0),
        ("random-tree", 10, 0.5, 0.5808, 0),
        ("random-tree", 20, 0.5, 0.4666, 0),
    ],
)
def test_expectations(name, n, llp, colless, signed):
    assert_means(baseline_trees(name, n, 2000), llp, colless, signed)


@pytest.mark.parametrize(("n", "colless", "signed"), [(10, 0.4733, 0.2144), (20, 0.3254, 0.1524)])
def test_prpns_decoder_on_noise(n, colless, signed):
    rng = np.random.default_rng(0)
    assert_means([decoders.coo(rng.random(n)) for _ in range(2000)], 2 / 3, colless, signed)


@pytest.mark.parametrize(("decoder", "llp"), [("split", 0.5), ("coo", 2 / 3), ("cky", 0.5), ("mart", 0.82)])
def test_each_decoder_on_noise(decoder, llp):
    parse, corpus = simulation.built_in("noise", decoder=decoder), simulation.corpus("10 words")
    assert np.mean([float(shape(parse(corpus, seed, 0)[0]).llp) for seed in range(1000)]) == pytest.approx(
        llp, abs=0.015
    )


def test_the_mean_over_every_tree_is_exact():
    values = [shape(tree).colless for tree in all_binary_trees(10)]
    assert round(float(sum(values) / len(values)), 4) == 0.5808


def test_random_tree_is_uniform():
    drawn = baseline_trees("random-tree", 5, 2800)
    assert chisquare([drawn.count(tree) for tree in all_binary_trees(5)]).pvalue > 0.001


def test_balanced_halves_every_span():
    trees = baseline_trees("balanced", 11, 20)
    assert {abs(left - right) for tree in trees for left, right in tree.child_sizes()} == {0, 1}


@pytest.mark.parametrize(
    ("lean", "mode"), [(0.1, "even"), (-0.3, "even"), (0.1, "rare"), (0, "even"), (0.5, "even")]
)
def test_the_positive_control_has_the_lean_that_was_set(lean, mode):
    parse, corpus = simulation.built_in("leaning", lean=lean, mode=mode), simulation.corpus("10 words")
    llps = [float(shape(parse(corpus, seed, 0)[0]).llp) for seed in range(4000)]
    assert np.mean(llps) == pytest.approx(0.5 + lean, abs=0.01)
