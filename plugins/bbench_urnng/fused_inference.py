"""inference.py and the CRF's sampler for one seed, once q has stopped learning and needs no gradient."""

import numpy as np

from bbench.native import kernels
from bbench.native.fused import Seed, activate, rows
from bbench.native.kernels import Array, kernel
from bbench_urnng.inference import PADDING, START
from bbench_urnng.options import UrnngOptions


def _lstm(seed: Seed, name: str, x: Array) -> Array:
    """[position, sentence, hidden]"""
    (steps, count, _), recurrent = x.shape, seed.w[f"{name}.hidden"]
    size, bias = len(recurrent), seed.w[f"{name}.input.bias"] + seed.w[f"{name}.hidden.bias"]
    gates = (rows(x) @ seed.w[f"{name}.input"]).reshape(steps, count, 4, size)
    (h, c), squashed = seed.zeros(2, steps + 1, count, size), seed.empty(count, size)
    for step in range(steps):
        activate(gates[step], h[step] @ recurrent, bias)
        kernels.new_cell(gates[step], c[step : step + 1], c[step + 1])
        kernels.emit(gates[step], c[step + 1], squashed, h[step + 1])
    return h[1:]


@kernel
def _score_spans(
    projected: Array, bias: Array, scale: Array, shift: Array, mask: Array, scores: Array
) -> None:
    """The span network from each boundary's projection [boundary, sentence, feature]: it is linear so far."""
    boundaries, sentences, size = projected.shape
    x, zero = np.empty_like(bias), bias.dtype.type(0)
    for sentence in range(sentences):
        span = 0
        for start in range(boundaries):
            for end in range(start + 1, boundaries):
                total = squares = scaled = shifted = zero
                for k in range(size):
                    value = projected[end, sentence, k] - projected[start, sentence, k] + bias[k]
                    x[k] = zero if value < zero else value
                    total += x[k]
                mean = bias.dtype.type(total / size)
                for k in range(size):
                    squares += (x[k] - mean) * (x[k] - mean)
                    scaled += (x[k] - mean) * scale[k] * mask[sentence, span, k]
                    shifted += shift[k] * mask[sentence, span, k]
                scores[sentence, start, end] = scaled / np.sqrt(squares / size + 1e-5) + shifted
                span += 1


@kernel
def _sample(chart: Array, uniform: Array, trees: Array) -> None:
    """Turn scores into inside sums in place, then descend as `TreeCrf.sample` does."""
    n = chart.shape[1] - 1
    share = np.zeros((n + 1, n + 1, n + 1))  # of each split of each span
    for sentence in range(len(chart)):
        inside = chart[sentence]
        for width in range(2, n + 1):
            for start in range(n + 1 - width):
                end, best, total = start + width, -np.inf, 0.0
                for at in range(start + 1, end):
                    best = max(best, inside[start, at] + inside[at, end])
                for at in range(start + 1, end):
                    share[start, end, at] = np.exp(inside[start, at] + inside[at, end] - best)
                    total += share[start, end, at]
                for at in range(start + 1, end):
                    share[start, end, at] /= total
                inside[start, end] += best + np.log(total)
        for sample in range(trees.shape[1]):
            tree = trees[sentence, sample]
            tree[n - 2, 0], tree[n - 2, 2] = 0, n
            for node in range(n - 2, -1, -1):
                start, end = tree[node, 0], tree[node, 2]
                at, cumulative = start + 1, share[start, end, start + 1]
                while at < end - 1 and cumulative <= uniform[sentence, sample, node]:
                    at += 1
                    cumulative += share[start, end, at]
                tree[node, 1] = at
                if at - start > 1:
                    tree[node - (end - at), 0], tree[node - (end - at), 2] = start, at
                if end - at > 1:
                    tree[node - 1, 0], tree[node - 1, 2] = at, end


def sample_trees(seed: Seed, ids: Array, options: UrnngOptions) -> tuple[Array, bool]:
    """Trees [sentence, tree, node, 3], and whether the scores that they came from were finite."""
    (sentences, n), rate, w = ids.shape, options.dropout, seed.w
    wrapped = np.column_stack([np.full(sentences, PADDING), ids, np.full(sentences, START)])
    x, _ = seed.dropout("q.words", w["embedding"].take(wrapped, axis=0), rate)
    x += w["q.position"][: n + 2] * seed.mask("q.positions", x.shape, rate)
    x = x.transpose(1, 0, 2)
    forward, backward = _lstm(seed, "q.forward", x), _lstm(seed, "q.backward", x[::-1])[::-1]
    boundaries = np.concatenate([forward[1:], -backward[:-1]], axis=-1)
    projected = (rows(boundaries) @ w["q.span"]).reshape(boundaries.shape)
    mask = seed.mask("q.spans", (sentences, n * (n + 1) // 2, boundaries.shape[-1]), rate)
    scale, shift = w["q.norm.scale"] * w["q.score"], w["q.norm.shift"] * w["q.score"]
    chart = np.zeros((sentences, n + 1, n + 1))
    _score_spans(
        projected, w["q.span.bias"], scale, shift, mask, chart
    )  # every tree gains the last bias alike
    trees = np.empty((sentences, options.samples, n - 1, 3), np.int64)
    _sample(chart, seed.uniform("trees", trees.shape[:3]), trees)
    return trees, bool(np.isfinite(chart).all())
