"""model.py's loss for one seed, with its gradient by hand. Charts are [span, sentence, feature].

Each distinct sentence is charted once, and each span is projected once, not once for each pair that it is in.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
import torch

from bbench.native import kernels
from bbench.native.fused import Back, Seed, activate, rows
from bbench.native.kernels import Array
from bbench_diora import model

Undo = Callable[[], None]


def _add(chart: Array, spans: Array, values: Array) -> None:
    kernels.add_rows(chart.reshape(len(chart), -1), spans.ravel(), values.reshape(spans.size, -1))


def _dot(x: Array, y: Array) -> Array:
    return np.einsum("...k,...k->...", x, y)


def _unit(x: Array) -> tuple[Array, Back]:
    length = np.sqrt(_dot(x, x))[..., None]
    y = x / (floored := np.maximum(length, 1e-8))
    return y, lambda d_y: (d_y - y * (_dot(d_y, y)[..., None] * (length >= 1e-8))) / floored


@cache
def _gate_order(size: int) -> Array:
    """From the model's u, i, o, f₁, f₂ to the kernels' i, f₁, f₂, o, u."""
    return np.arange(5 * size).reshape(5, size)[[1, 3, 4, 2, 0]].ravel()


class _Chart:
    def __init__(self, seed: Seed, spans: int, sentences: int) -> None:
        self.h, self.c, self.d_h, self.d_c = seed.zeros(4, spans, sentences, len(seed.w["root.h"]))
        self.score, self.d_score = seed.zeros(2, spans, sentences)
        self.filled = 0

    def extend(self, h: Array, c: Array) -> tuple[slice, Callable[[], Array]]:
        """Add spans, scaled to unit length. The function gives the gradients of h and c as they came."""
        at = slice(self.filled, self.filled + len(h))
        (self.h[at], self.c[at]), back = _unit(np.stack([h, c]))
        self.filled = at.stop
        return at, lambda: back(np.stack([self.d_h[at], self.d_c[at]]))


class _Role:
    """A chart's spans as the first or second of a pair: their part in the gates and the bilinear form."""

    def __init__(self, seed: Seed, chart: _Chart, side: str, first: bool) -> None:
        size = chart.h.shape[-1]
        self.seed, self.chart, self.bilinear = seed, chart, f"{side}.bilinear" if first else None
        half = slice(size) if first else slice(size, None)
        self.weight, self.d_weight = seed.w[side][half].take(_gate_order(size), axis=1), seed.d[side][half]
        self.gates, self.form = seed.empty(*chart.score.shape, 5 * size), np.empty_like(chart.h)
        self.d_gates, self.d_form = self.gates, self.form  # the same memory, once the way back begins

    def project(self, at: slice) -> None:
        h = rows(self.chart.h[at])
        np.matmul(h, self.weight, out=rows(self.gates[at]))
        rows(self.form[at])[:] = h @ self.seed.w[self.bilinear] if self.bilinear else h

    def turn_back(self) -> None:
        self.d_gates[:], self.d_form[:] = 0, 0

    def project_back(self, at: slice) -> None:
        d_h, d_form = rows(self.chart.d_h[at]), rows(self.d_form[at])
        d_h += rows(self.d_gates[at]) @ self.weight.T
        d_h += d_form @ self.seed.w[self.bilinear].T if self.bilinear else d_form

    def learn(self) -> None:
        self.d_weight[:, _gate_order(len(self.weight))] += rows(self.chart.h).T @ rows(self.d_gates)
        if self.bilinear:
            self.seed.learn(self.bilinear, self.chart.h, self.d_form)


def _compose(
    seed: Seed, side: str, roles: tuple[_Role, ...], pairs: Array, into: _Chart
) -> tuple[slice, Undo]:
    """Fill the next width of a chart from pairs [first or second, span, pair] of earlier spans."""
    size = into.h.shape[-1]
    bias = seed.w[f"{side}.bias"][_gate_order(size)]
    bias[size : 3 * size] += model.FORGET_OFFSET[side]
    members = list(zip(roles, pairs, strict=True))
    gates, more = (role.gates.take(spans, axis=0).reshape(-1, 5, size) for role, spans in members)
    forms = [role.form.take(spans, axis=0) for role, spans in members]
    cells = np.stack([rows(role.chart.c.take(spans, axis=0)) for role, spans in members])
    h, c, squashed = seed.empty(3, *forms[0].shape)
    activate(gates, more, bias)
    kernels.new_cell(gates, cells, rows(c))
    kernels.emit(gates, rows(c), rows(squashed), rows(h))
    score = _dot(*forms) + sum(role.chart.score[spans] for role, spans in members)
    share = np.exp(score - score.max(axis=1, keepdims=True))
    share /= share.sum(axis=1, keepdims=True)
    at, unit_back = into.extend(*(np.einsum("spb,spbk->sbk", share, x) for x in (h, c)))
    into.score[at] = (share * score).sum(axis=1)

    def back() -> None:
        (d_h, d_c), d_mean = unit_back()[:, :, None], into.d_score[at, None]
        d_share = _dot(h, d_h) + _dot(c, d_c) + score * d_mean
        d_score = share * (d_share - (share * d_share).sum(axis=1, keepdims=True) + d_mean)
        d_h, d_c, d_cells = rows(share[..., None] * d_h), rows(share[..., None] * d_c), np.empty_like(cells)
        kernels.emit_back(gates, rows(squashed), d_h, d_c)
        kernels.new_cell_back(gates, cells, d_c, d_cells)
        kernels.column_sums(gates.reshape(-1, 5 * size), d_bias := seed.zeros(5 * size))
        seed.d[f"{side}.bias"][_gate_order(size)] += d_bias
        for (role, spans), d_cell, other in zip(members, d_cells, reversed(forms), strict=True):
            _add(role.d_gates, spans, gates)
            _add(role.d_form, spans, d_score[..., None] * other)
            _add(role.chart.d_c, spans, d_cell)
            _add(role.chart.d_score, spans, d_score)

    return at, back


def _leaves(seed: Seed, ids: Array, into: _Chart) -> tuple[slice, Undo]:
    x, embed_back = seed.embed("input", ids)
    size = x.shape[-1]
    u, i, o = np.split(
        (rows(x) @ seed.w["leaf"] + seed.w["inside.bias"][: 3 * size]).reshape(*ids.shape, -1), 3, -1
    )
    u, i, o = np.tanh(u), 1 / (1 + np.exp(-i)), 1 / (1 + np.exp(-o))
    squashed = np.tanh(i * u)
    at, unit_back = into.extend(o * squashed, i * u)

    def back() -> None:
        d_h, d_c = unit_back()
        d_c += d_h * o * (1 - squashed**2)
        d_gates = rows(np.dstack([d_c * i * (1 - u**2), d_c * u * i * (1 - i), d_h * squashed * o * (1 - o)]))
        seed.learn("leaf", x, d_gates)
        seed.d["inside.bias"][: 3 * size] += d_gates.sum(axis=0)
        embed_back(d_gates @ seed.w["leaf"].T)

    return at, back


def _root(seed: Seed, into: _Chart) -> tuple[slice, Undo]:
    at, unit_back = into.extend(
        *(np.broadcast_to(seed.w[name], into.h[:1].shape) for name in ("root.h", "root.c"))
    )

    def back() -> None:
        for name, d_root in zip(("root.h", "root.c"), unit_back(), strict=True):
            seed.d[name] += d_root[0].sum(axis=0)

    return at, back


@cache
def _pairs(side: str, n: int, width: int) -> Array:
    return torch.stack(
        (model.children if side == "inside" else model.contexts)(n, width, torch.device("cpu"))
    ).numpy()


def outside_words(seed: Seed, ids: Array) -> tuple[Array, Callable[[Array], None]]:
    """[word, sentence, hidden], for ids [word, sentence]."""
    n, sentences = ids.shape
    inner, outer = (_Chart(seed, n * (n + 1) // 2, sentences) for _ in range(2))
    left, right = _Role(seed, inner, "inside", True), _Role(seed, inner, "inside", False)
    sibling, parent = _Role(seed, inner, "outside", True), _Role(seed, outer, "outside", False)
    levels: list[tuple[tuple[_Role, ...], slice, Undo]] = []

    def fill(roles: tuple[_Role, ...], at: slice, back: Undo) -> None:
        levels.append((roles, at, back))
        for role in roles:
            role.project(at)

    fill((left, right, sibling), *_leaves(seed, ids, inner))
    for width in range(2, n):  # nothing reads the whole sentence's inside state
        fill(
            (left, right, sibling),
            *_compose(seed, "inside", (left, right), _pairs("inside", n, width), inner),
        )
    fill((parent,), *_root(seed, outer))
    for width in reversed(range(1, n)):
        level = _compose(seed, "outside", (sibling, parent), _pairs("outside", n, width), outer)
        fill((parent,) if width > 1 else (), *level)

    def back(d_h: Array) -> None:
        outer.d_h[-n:] = d_h
        for role in (left, right, sibling, parent):
            role.turn_back()
        for roles, at, level_back in reversed(levels):
            for role in roles:
                role.project_back(at)
            level_back()
        for role in (left, right, sibling, parent):
            role.learn()

    return outer.h[-n:], back


def hinges(seed: Seed, h: Array, ids: Array, rivals: Array, margin: float) -> Array:
    """[word, sentence, rival]: by how much each word misses the margin, or 0 against itself."""
    true = _dot(h, seed.w["output"][ids])[..., None]
    missed = np.maximum(margin - (true - (rows(h) @ seed.w["output"][rivals].T).reshape(*ids.shape, -1)), 0)
    return missed * (ids[..., None] != rivals)


def constant_loss(batch: Array, negatives: Array, margin: float) -> float:
    """What the negatives that are the true word add, whatever the weights."""
    return margin * np.count_nonzero(batch[..., None] == negatives) / (batch.size * (len(negatives) + 1))


def reconstruction_loss(seed: Seed, batch: Array, negatives: Array, margin: float) -> float:
    distinct, copies = np.unique(batch, axis=0, return_counts=True)
    ids = np.ascontiguousarray(distinct.T)
    h, back = outside_words(seed, ids)
    missed = hinges(seed, h, ids, negatives, margin)
    weight = (copies[:, None] / (batch.size * (len(negatives) + 1))).astype(seed.dtype)
    if missed.any():  # otherwise the gradient is exactly zero
        d_false = (missed > 0) * weight
        d_true = -d_false.sum(axis=-1, keepdims=True)
        kernels.add_rows(seed.d["output"], ids.ravel(), rows(d_true * h))
        seed.d["output"][negatives] += rows(d_false).T @ rows(h)
        back(d_true * seed.w["output"][ids] + d_false @ seed.w["output"][negatives])
    return float((missed * weight).sum()) + constant_loss(batch, negatives, margin)
