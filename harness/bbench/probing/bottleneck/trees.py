"""Dependency trees with one root.

Arc scores are [..., word, head], where head 0 is the root and head k is word k − 1.
"""

from math import inf

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


def log_partition(scores: Tensor) -> Tensor:
    """[...]: the log of the sum, over all trees, of exp(the tree's score).

    By the matrix-tree theorem it is a determinant of the Laplacian. Gaussian elimination takes one word out
    at a time, and hands its dependents on to its heads. Each pivot is the sum of the word's remaining arcs to
    other words, so nothing is ever subtracted: an ordinary determinant cancels to zero once a cycle outscores
    every tree. Leaving the root's arc out of the pivots is what allows only one word to attach to it.
    """
    total = scores.new_zeros(scores.shape[:-2])
    for last in reversed(range(1, scores.shape[-2])):
        (others, own) = scores.split(last, dim=-2)
        (kept, to_last), onward = others.split(last + 1, dim=-1), own[..., : last + 1]
        pivot = onward[..., 1:].logsumexp(-1, keepdim=True)
        scores = torch.logaddexp(kept, to_last + (onward - pivot))
        total = total + pivot[..., 0, 0]
    return total + scores[..., 0, 0]


def _cycle(heads: NDArray[np.intp]) -> list[int]:
    above = heads
    for _ in range(len(heads).bit_length()):
        above = above[above]  # twice as far up
    cycle = [int(above.max())]
    while cycle[0] and heads[cycle[-1]] != cycle[0]:
        cycle.append(int(heads[cycle[-1]]))
    return cycle if cycle[0] else []


def _arborescence(scores: NDArray[np.float64]) -> NDArray[np.intp]:
    """Chu, Liu and Edmonds' algorithm, on scores [node, head] where node 0 is the root."""
    heads = scores.argmax(1)
    heads[0] = 0
    if not (cycle := _cycle(heads)):
        return heads
    outside = np.delete(np.arange(len(heads)), cycle)
    entering = (
        scores[cycle][:, outside] - scores[cycle, heads[cycle]][:, None]
    )  # the gain of breaking it there
    leaving = scores[outside][:, cycle]
    contracted = np.full((len(outside) + 1,) * 2, -inf)  # the cycle is the last node
    contracted[:-1, :-1] = scores[outside][:, outside]
    contracted[-1, :-1], contracted[:-1, -1] = entering.max(0), leaving.max(1)
    chosen = _arborescence(contracted)
    members = np.array(cycle)
    heads[outside] = np.where(
        chosen[:-1] == len(outside), members[leaving.argmax(1)], np.append(outside, 0)[chosen[:-1]]
    )
    heads[members[entering[:, chosen[-1]].argmax()]] = outside[chosen[-1]]
    return heads


def best_tree(scores: NDArray[np.floating]) -> list[int]:
    """Each word's head in the best tree, for one sentence's scores [word, head]."""
    square = np.vstack([np.full(len(scores) + 1, -inf), scores])
    np.fill_diagonal(square, -inf)
    heads = _arborescence(square)[1:]
    if (heads == 0).sum() > 1:  # charge more for each arc to the root than any tree could gain by it
        square[:, 0] -= 1 + len(scores) * float(np.ptp(scores))
        heads = _arborescence(square)[1:]
    return heads.tolist()
