"""The tree CRF against enumeration."""

import pytest
import torch
from scipy.stats import chisquare

from bbench import Tree
from bbench.native import Draws
from bbench_urnng.crf import TreeCrf, viterbi
from support import all_binary_trees


def random_scores(n):
    return torch.randn(2, 3, n + 1, n + 1, dtype=torch.float64, generator=torch.Generator().manual_seed(n))


def tree_scores(scores):
    """[seed, sentence, tree]"""
    n = scores.shape[-1] - 1
    words = [(at, at + 1) for at in range(n)]
    spans = torch.tensor([[*tree.spans, *words] for tree in all_binary_trees(n)])
    return scores[:, :, spans[..., 0], spans[..., 1]].sum(-1)


def numbers(nodes, n):
    """Each tree's place in the enumeration."""
    place = {tree: at for at, tree in enumerate(all_binary_trees(n))}
    found = [place[Tree(n, spans)] for spans in nodes[..., ::2].flatten(0, -3).tolist()]
    return torch.tensor(found).view(nodes.shape[:-2])


@pytest.mark.parametrize("n", range(2, 8))
def test_partition_entropy_probability_and_best_tree(n):
    scores = random_scores(n)
    crf, every = TreeCrf(scores), tree_scores(scores)
    log_p = every.log_softmax(-1)
    torch.testing.assert_close(crf.log_partition, every.logsumexp(-1))
    torch.testing.assert_close(crf.entropy(), -(log_p.exp() * log_p).sum(-1))
    assert numbers(viterbi(scores)[0], n).equal(every.argmax(-1))
    sampled = crf.sample(Draws(torch.tensor([1, 2])).uniform("trees", (3, 10, n - 1)))
    torch.testing.assert_close(crf.log_probability(sampled), log_p.gather(-1, numbers(sampled, n)))


def test_the_sampler():
    scores, count = random_scores(5)[:, :1] / 2, 6000
    drawn = numbers(TreeCrf(scores).sample(Draws(torch.tensor([1, 2])).uniform("trees", (1, count, 4))), 5)
    for own, p in zip(drawn[:, 0], tree_scores(scores)[:, 0].softmax(-1), strict=True):
        assert chisquare(own.bincount(minlength=len(p)), count * p).pvalue > 0.001


def test_ties_give_a_right_branching_tree():
    nodes, ties = viterbi(torch.zeros(1, 1, 5, 5))
    assert (nodes[0, 0].tolist(), ties.item()) == ([[2, 3, 4], [1, 2, 4], [0, 1, 4]], 2)
    assert not viterbi(random_scores(5))[1].any()
