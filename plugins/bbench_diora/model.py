"""DIORA's equations.

A chart is [seed, sentence, span, state]. A state is h, c and the score side by side. Spans are listed by
width and then from the left: narrowest first inside, widest first outside.
"""

from functools import cache
from math import inf
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize, pad

from bbench.native import Weights, affine, embed, matmul, per_seed, sigmoid, split_at_best
from bbench_diora.options import DioraOptions

FORGET_OFFSET = {"inside": 1, "outside": 0}  # deliberately, as the authors have it
Place = TypeVar("Place", int, Tensor)


def initial_weights(
    rng: np.random.Generator, words: int, options: DioraOptions
) -> dict[str, NDArray[np.float64]]:
    size = options.hidden_dim
    shapes: dict[str, tuple[int, ...]] = {
        "input": (words, size),
        "output": (words, size),
        "leaf": (size, 3 * size),
        "root.h": (size,),
        "root.c": (size,),
    }
    for side in ("inside", "outside"):
        shapes |= {side: (2 * size, 5 * size), f"{side}.bias": (5 * size,), f"{side}.bilinear": (size, size)}
    weights = {name: rng.standard_normal(shape) for name, shape in shapes.items()}
    for weight in weights.values():
        if weight.ndim == 2:
            weight *= options.init_scale
    return weights


def _inside_at(n: int, start: Place, width: Place) -> Place:
    return (width - 1) * (2 * n - width + 2) // 2 + start


def _outside_at(n: int, start: int, width: int) -> int:
    return (n - width) * (n - width + 1) // 2 + start


@cache
def children(n: int, width: int, device: torch.device) -> tuple[Tensor, ...]:
    """[span, split]: where each split's left and right child stand in the inside chart."""
    pairs = [
        [(_inside_at(n, start, left), _inside_at(n, start + left, width - left)) for left in range(1, width)]
        for start in range(n - width + 1)
    ]
    return torch.tensor(pairs, device=device).unbind(-1)


@cache
def contexts(n: int, width: int, device: torch.device) -> tuple[Tensor, ...]:
    """[span, context]: where each sibling stands in the inside chart, and each parent in the outside one."""
    pairs = [
        [(_inside_at(n, start - k, k), _outside_at(n, start - k, width + k)) for k in range(1, start + 1)]
        + [
            (_inside_at(n, start + width, k), _outside_at(n, start, width + k))
            for k in range(1, n - start - width + 1)
        ]
        for start in range(n - width + 1)
    ]
    return torch.tensor(pairs, device=device).unbind(-1)


def _pick(chart: Tensor, index: Tensor) -> Tensor:
    return chart.index_select(2, index.flatten()).unflatten(2, index.shape)


def _parts(state: Tensor) -> tuple[Tensor, ...]:
    return state.split(state.shape[-1] // 2, dim=-1)


def _state(h: Tensor, c: Tensor, score: Tensor | None = None) -> Tensor:
    score = torch.zeros_like(h[..., :1]) if score is None else score
    return torch.cat([normalize(h, dim=-1, eps=1e-8), normalize(c, dim=-1, eps=1e-8), score], dim=-1)


def leaves(weights: Weights, ids: Tensor) -> Tensor:
    gates = affine(weights, "leaf", embed(weights["input"], ids))
    u, i, o = (gates + per_seed(weights["inside.bias"][:, : gates.shape[-1]], gates)).chunk(3, dim=-1)
    c = i.sigmoid() * u.tanh()
    return _state(o.sigmoid() * c.tanh(), c)


def compose(weights: Weights, side: str, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """From pairs of states [seed, sentence, span, pair, state], each span's state and each pair's score."""
    (h1, c1, score1), (h2, c2, score2) = _parts(first), _parts(second)
    u, i, o, f1, f2 = affine(weights, side, torch.cat([h1, h2], dim=-1)).chunk(5, dim=-1)
    offset = FORGET_OFFSET[side]
    c = sigmoid(f1 + offset) * c1 + sigmoid(f2 + offset) * c2 + i.sigmoid() * u.tanh()
    h = o.sigmoid() * c.tanh()
    score = (affine(weights, f"{side}.bilinear", h1) * h2).sum(-1, keepdim=True) + score1 + score2
    share = score.squeeze(-1).softmax(dim=-1).unsqueeze(-1)
    return _state(*((share * x).sum(-2) for x in (h, c, score))), score.squeeze(-1)


def inside(weights: Weights, ids: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The inside chart, and for each width from 2 the split scores [seed, sentence, span, split]."""
    n = ids.shape[-1]
    chart, split_scores = leaves(weights, ids), []
    for width in range(2, n + 1):
        left, right = children(n, width, ids.device)
        states, scores = compose(weights, "inside", _pick(chart, left), _pick(chart, right))
        chart = torch.cat([chart, states], dim=2)
        split_scores.append(scores)
    return chart, split_scores


def outside_words(weights: Weights, ids: Tensor) -> Tensor:
    """[seed, sentence, word, hidden]: the outside h of each single word."""
    _, sentences, n = ids.shape
    inner, _ = inside(weights, ids)
    chart = _state(weights["root.h"], weights["root.c"])[:, None, None].expand(-1, sentences, -1, -1)
    for width in reversed(range(1, n)):
        siblings, parents = contexts(n, width, ids.device)
        states, _ = compose(weights, "outside", _pick(inner, siblings), _pick(chart, parents))
        chart = torch.cat([chart, states], dim=2)
    return _parts(chart[:, :, -n:])[0]


def word_states(weights: Weights, ids: Tensor) -> tuple[Tensor, Tensor]:
    """[seed, sentence, word, size]: the embeddings, and each word's inside h joined to its outside h."""
    inner = _parts(leaves(weights, ids))[0]
    return embed(weights["input"], ids), torch.cat([inner, outside_words(weights, ids)], dim=-1)


def reconstruction_loss(weights: Weights, ids: Tensor, negatives: Tensor, margin: float) -> Tensor:
    """[seed]: each word must outscore the negatives [seed, negative], given everything around it."""
    h = outside_words(weights, ids).flatten(1, 2)
    true = (h * embed(weights["output"], ids.flatten(1))).sum(-1, keepdim=True)
    false = matmul(h, embed(weights["output"], negatives).transpose(1, 2))
    # A negative may be the true word. Deliberately, it then adds the margin and no gradient.
    is_true = ids.flatten(1)[:, :, None] == negatives[:, None]
    hinges = (margin - (true - false).masked_fill(is_true, 0)).relu()
    return hinges.flatten(1).sum(1) / (h.shape[1] * (negatives.shape[1] + 1))


def decode(weights: Weights, ids: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Split greedily from the top, at the leftmost best score: what the authors' CKY amounts to."""
    n = ids.shape[-1]
    _, split_scores = inside(weights, ids)
    # [seed, sentence, span, size of the left child]
    table = torch.cat([pad(own, [1, n - 1 - own.shape[-1]], value=-inf) for own in split_scores], dim=2)

    def candidates(start: Tensor, end: Tensor) -> Tensor:
        by_size = table.take_along_dim((_inside_at(n, start, end - start) - n)[..., None, None], dim=2)
        sizes = (torch.arange(n, device=ids.device) - start[..., None]).clamp(min=0)
        return by_size.squeeze(2).gather(-1, sizes)

    nodes, ties = split_at_best(candidates, n, ids.shape[:2], ids.device)
    return nodes, split_scores[-1], ties
