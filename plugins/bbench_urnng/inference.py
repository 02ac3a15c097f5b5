"""URNNG's inference network q, which scores every span for the tree CRF."""

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, pad

from bbench.native import Draws, Weights, affine, embed, lstm_cell, per_seed
from bbench_urnng.options import POSITIONS, UrnngOptions

PADDING, UNKNOWN, START, END, FIRST_WORD = range(5)


def shapes(options: UrnngOptions) -> dict[str, tuple[int, ...]]:
    size = options.q_dim
    lstm = {"input": (options.w_dim, 4 * size), "input.bias": (4 * size,)}
    lstm |= {"hidden": (size, 4 * size), "hidden.bias": (4 * size,)}
    return {
        "q.position": (POSITIONS, options.w_dim),
        **{f"q.{way}.{name}": shape for way in ("forward", "backward") for name, shape in lstm.items()},
        "q.span": (2 * size, 2 * size),
        "q.span.bias": (2 * size,),
        "q.norm.scale": (2 * size,),
        "q.norm.shift": (2 * size,),
        "q.score": (2 * size,),
        "q.score.bias": (1,),
    }


def _lstm(weights: Weights, name: str, x: Tensor) -> Tensor:
    """[seed, sentence, position, hidden]"""
    h = c = x.new_zeros(*x.shape[:2], weights[f"{name}.hidden"].shape[1])
    states = []
    for driven in affine(weights, f"{name}.input", x).unbind(2):
        output_gate, c = lstm_cell(driven + affine(weights, f"{name}.hidden", h), c)
        h = output_gate * c.tanh()
        states.append(h)
    return torch.stack(states, dim=2)


def _read(weights: Weights, ids: Tensor, rate: float, draws: Draws) -> tuple[Tensor, Tensor]:
    """The forward and backward states [seed, sentence, position, hidden], with a mark at either end."""
    n = ids.shape[-1]
    # Deliberately, the authors wrap the sentence in these two ids, and not in the start and end ids.
    words = embed(weights["embedding"], pad(pad(ids, [1, 0], value=PADDING), [0, 1], value=START))
    positions = weights["q.position"][:, None, : n + 2].expand_as(words)
    x = draws.dropout("q.words", words, rate) + draws.dropout("q.positions", positions, rate)
    return _lstm(weights, "q.forward", x), _lstm(weights, "q.backward", x.flip(2)).flip(2)


def word_states(weights: Weights, ids: Tensor, draws: Draws) -> tuple[Tensor, Tensor]:
    """[seed, sentence, word, size]: the embeddings, and the two states from which spans are scored."""
    return embed(weights["embedding"], ids), torch.cat(_read(weights, ids, 0, draws), dim=-1)[:, :, 1:-1]


def span_scores(weights: Weights, ids: Tensor, rate: float, draws: Draws) -> Tensor:
    """[seed, sentence, start, end], for ids [seed, sentence, word] and a dropout rate."""
    seeds, sentences, n = ids.shape
    forward, backward = _read(weights, ids, rate, draws)
    # A span's features are the differences between these at its two boundaries.
    boundaries = torch.cat([forward[:, :, 1:], -backward[:, :, :-1]], dim=-1)
    start, end = torch.triu_indices(n + 1, n + 1, 1, device=ids.device)
    x = affine(weights, "q.span", boundaries.index_select(2, end) - boundaries.index_select(2, start)).relu()
    x = layer_norm(x, x.shape[-1:]) * per_seed(weights["q.norm.scale"], x) + per_seed(
        weights["q.norm.shift"], x
    )
    x = draws.dropout("q.spans", x, rate)
    scores = (x * per_seed(weights["q.score"], x)).sum(-1) + weights["q.score.bias"][:, None]
    chart = scores.new_zeros(seeds, sentences, (n + 1) ** 2).index_copy(2, start * (n + 1) + end, scores)
    return chart.unflatten(2, (n + 1, n + 1))
