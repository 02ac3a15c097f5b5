from collections import Counter
from itertools import permutations

import numpy as np
import pytest
import torch
from scipy.stats import binomtest, chisquare, kstest

from bbench.native import Draws, Population, kernels
from bbench.native.fused import Seed

LIKE = torch.zeros(())


def test_the_generator_is_splitmix64():
    """Its published first outputs from state 0, which is what key 0 mixes to."""
    assert kernels.random_words(0, 2).tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4]


@pytest.mark.parametrize("rate", [0, 0.2, 0.5])
def test_the_fused_path_draws_the_same_numbers(rate):
    draws = Draws(torch.tensor([7, -(2**62)]))
    population = Population([{"w": np.zeros(1)}] * 2, "cpu")
    for row in range(2):
        seed = Seed(population, row, torch.zeros(1), draws)
        assert np.array_equal(seed.mask("m", (7, 11), rate), draws.mask("m", (7, 11), rate, LIKE)[row])
        assert np.array_equal(seed.uniform("u", (5, 3)), draws.uniform("u", (5, 3))[row])


@pytest.mark.parametrize("rate", [0.2, 0.5])
def test_masks_are_independent_across_seeds_names_and_steps(rate):
    draws, size = Draws(torch.tensor([0, 1])), 100_000
    masks = [*draws.mask("a", (size,), rate, LIKE), draws.mask("b", (size,), rate, LIKE)[0]]
    draws.advance()
    masks.append(draws.mask("a", (size,), rate, LIKE)[0])
    assert masks[0].unique().tolist() == [0, 1 / (1 - rate)]
    assert all(binomtest(int((mask == 0).sum()), size, rate).pvalue > 0.001 for mask in masks)
    assert np.abs(np.corrcoef(torch.stack(masks).numpy()) - np.eye(4)).max() < 4 / size**0.5


def test_uniform_numbers():
    assert kstest(Draws(torch.tensor([3])).uniform("u", (20_000,))[0], "uniform").pvalue > 0.001


def test_drawing_without_replacement():
    p, count = [0.5, 0.3, 0.15, 0.05], 20_000
    drawn = Draws(torch.arange(count)).distinct("n", 2, torch.tensor(p).expand(count, -1))
    seen, pairs = Counter(map(tuple, drawn.tolist())), list(permutations(range(4), 2))
    expected = [count * p[first] * p[second] / (1 - p[first]) for first, second in pairs]
    assert chisquare([seen[pair] for pair in pairs], expected).pvalue > 0.001


def test_the_fused_tanh_is_right_to_rounding_and_keeps_a_nan():
    x = np.concatenate([np.linspace(-12, 12, 100_001), np.geomspace(1e-30, 1, 999), [np.inf, np.nan]])
    kernels.tanh(x := x.astype(np.float32), y := np.empty_like(x))
    np.testing.assert_allclose(y, np.tanh(x.astype(np.float64)), rtol=4 * np.finfo(np.float32).eps)
