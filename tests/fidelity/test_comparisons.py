"""The arithmetic of the comparisons, on traces made up for the purpose."""

from math import nan

import numpy as np
import pytest
import torch
from scipy import stats

from bbench import Corpus, Tree
from bbench.fidelity.agreement import agreement
from bbench.fidelity.cases import sample
from bbench.fidelity.distribution import ALPHA, distribution
from bbench.fidelity.trace import Trace


def failing(checks):
    return {check.quantity for check in checks if not check.passed}


def one_step(loss=1.0, **changes):
    gradient = {"large": 1.0, "small": 1e-5, "inert": 1e-12} | changes
    return Trace(step_losses=[loss], gradients=[{name: np.array([x]) for name, x in gradient.items()}])


@pytest.mark.parametrize(
    ("ours", "expected"),
    [
        (one_step(1.00005, large=1.00005, inert=-1e-9), set()),
        (one_step(1.0002), {"loss"}),
        (one_step(nan), {"loss"}),
        (one_step(small=1.001e-5), {"gradients"}),
        (one_step(small=nan), {"gradients"}),
        (one_step(inert=1e-3), {"gradients"}),
        (Trace(), {"loss", "gradients"}),
    ],
)
def test_what_counts_as_a_mismatch(ours, expected):
    assert failing(agreement(ours, one_step(), torch.float64, ["inert"])) == expected


def runs(rng, shift=0.0, spread=1.0, lean=0.0, seeds=40):
    def tree():
        return Tree.from_splits(8, lambda a, b: a + 1 if rng.random() < lean else int(rng.integers(a + 1, b)))

    return [
        Trace({"w": spread * rng.normal(size=500)}, epoch_losses=[shift + rng.normal()], trained=[tree()])
        for _ in range(seeds)
    ]


def test_level_three_notices_each_kind_of_difference():
    rng = np.random.default_rng(0)
    theirs = runs(rng)
    assert failing(distribution(runs(rng), theirs)) == set()
    assert failing(distribution(runs(rng, shift=2), theirs)) == {"epoch 1 loss"}
    assert failing(distribution(runs(rng, spread=1.2), theirs)) == {"initial weights"}
    assert "trained LLP" in failing(distribution(runs(rng, lean=0.9), theirs))


def test_the_limit_is_welchs_and_the_detectable_difference_has_the_stated_power():
    rng = np.random.default_rng(0)
    ours, theirs = runs(rng), runs(rng)
    check = next(check for check in distribution(ours, theirs) if check.quantity == "epoch 1 loss")
    a, b = (np.array([trace.epoch_losses[0] for trace in side]) for side in (ours, theirs))
    alpha = ALPHA / 5  # one tensor, one loss and three shapes
    at_limit = a - a.mean() + b.mean() + check.limit
    assert stats.ttest_ind(at_limit, b, equal_var=False).pvalue == pytest.approx(alpha)
    shifted = rng.normal(check.detectable, a.std(ddof=1), (40, 4000))
    tests = stats.ttest_ind(shifted, rng.normal(0, b.std(ddof=1), (40, 4000)), equal_var=False)
    assert (tests.pvalue < alpha).mean() == pytest.approx(0.8, abs=0.03)


def test_a_sample_prefers_full_batches():
    corpus = Corpus.from_words("mixed", ["a" * n for n in [2, 2, 2, 3, 3, 3, 4, 5, 5, 5, 5]], ["abc"] * 30)
    assert sorted(map(len, sample(corpus, 2, 3).train)) == [3, 3, 3, 5, 5, 5]
    assert len(sample(corpus, 1, 8).train) == 8  # no length fills this batch
    assert len(sample(corpus, 9, 3).train) == 11 and len(sample(corpus, 9, 3).test) == 20
