"""model.py's loss for one seed, with its gradient by hand. Sequences are [position, sentence, feature]."""

from collections.abc import Callable

import numpy as np

from bbench.native import kernels
from bbench.native.fused import Back, Seed, activate, rows
from bbench.native.kernels import Array
from bbench_prpn import kernels as own
from bbench_prpn.model import NO_WORD, UNKNOWN
from bbench_prpn.options import PrpnOptions


def _batch_norm(seed: Seed, statistics: dict[str, Array], name: str, x: Array) -> tuple[Array, Back]:
    flat = rows(x)
    ones = np.ones(len(flat), seed.dtype)

    def average(values: Array) -> Array:
        return ones @ rows(values) / len(flat)

    flat -= (mean := average(flat))
    flat -= average(flat)  # the rounding left by the first pass would become a gradient on the bias before
    variance = average(np.square(flat))
    for what, seen in (("mean", mean), ("variance", variance * len(flat) / (len(flat) - 1))):
        statistics[f"{name}.{what}"][:] = 0.9 * statistics[f"{name}.{what}"] + 0.1 * seen
    flat *= (inverse := 1 / np.sqrt(variance + 1e-5))

    def back(d_y: Array) -> Array:
        d_mean, d_along = average(d_y), average(d_y * x)
        seed.d[f"{name}.shift"] += len(flat) * d_mean
        seed.d[f"{name}.scale"] += len(flat) * d_along
        return (d_y - d_mean - x * d_along) * (seed.w[f"{name}.scale"] * inverse)

    return x * seed.w[f"{name}.scale"] + seed.w[f"{name}.shift"], back


class _Norm:
    """A layer norm, position by position, on `x`: first its input, and in the end that input's gradient."""

    def __init__(self, seed: Seed, name: str, x: Array) -> None:
        self.x, self.deviation, self.out = x, seed.empty(*x.shape[:2]), seed.empty(*x.shape[1:])
        self.bias = seed.w.get(f"{name}.bias", seed.zeros(x.shape[-1]))
        self.scale, self.shift = seed.w[f"{name}.norm.scale"], seed.w[f"{name}.norm.shift"]
        self.d_scale, self.d_shift = seed.d[f"{name}.norm.scale"], seed.d[f"{name}.norm.shift"]

    def at(self, t: int, out: Array | None = None) -> Array:
        out = self.out if out is None else out
        own.layer_norm(self.x[t], self.bias, self.scale, self.shift, self.deviation[t], out)
        return out

    def back(self, t: int, d_y: Array) -> Array:
        own.layer_norm_back(self.x[t], self.deviation[t], self.scale, d_y, self.d_scale, self.d_shift)
        return self.x[t]


def _distances(
    seed: Seed, statistics: dict[str, Array], words: Array, options: PrpnOptions
) -> tuple[Array, Back]:
    """[position, sentence, d or d′]"""
    (positions, sentences, size), reach = words.shape, options.nlookback
    x, input_back = seed.dropout("distance.input", words, options.idropout)
    padded = np.concatenate([seed.zeros(reach, sentences, size), x])
    window = np.concatenate([padded[at : at + positions] for at in range(reach + 1)], axis=-1)
    x, convolution_back = seed.affine("convolution", window)
    x, norm_back = _batch_norm(seed, statistics, "convolution.norm", x)
    mask = seed.mask("distance.hidden", x.shape, options.idropout) * (x > 0)
    x *= mask
    halves = np.eye(2, dtype=seed.dtype).repeat(options.nhid // 2, axis=0)
    readout = halves * seed.w["distance"][:, None]
    d = 1 / (1 + np.exp(-(rows(x) @ readout + seed.w["distance.bias"])))

    def back(d_d: Array) -> Array:
        d_logits = rows(d_d) * d * (1 - d)
        seed.d["distance"] += (rows(x).T @ d_logits * halves).sum(axis=1)
        seed.d["distance.bias"] += d_logits.sum(axis=0)
        d_window = convolution_back(norm_back((d_logits @ readout.T).reshape(x.shape) * mask))
        d_padded = np.zeros_like(padded)
        for at in range(reach + 1):
            d_padded[at : at + positions] += d_window[..., at * size : (at + 1) * size]
        return input_back(d_padded[reach:])

    return d.reshape(positions, sentences, 2), back


def _gates(d: Array, options: PrpnOptions) -> tuple[Array, Back]:
    """[reader or predictor, position, sentence, slot]"""
    positions, slots = len(d), min(options.nslots, len(d))
    earlier = np.full((*d.shape[:2], slots), np.inf, d.dtype)
    for slot in range(slots):
        earlier[slot:, :, slot] = d[: positions - slot, :, 0]
    gaps = np.ascontiguousarray(d.transpose(2, 0, 1)[..., None] - earlier) / options.resolution
    factors = (1 + gaps).clip(0, 1) if options.hard else 1 / (1 + np.exp(-10 * gaps - 5))
    gates = factors.cumprod(axis=-1)

    def back(d_gates: Array) -> Array:
        own.running_product_back(rows(factors), rows(gates), rows(d_gates))
        d_gates *= (factors > 0) & (factors < 1) if options.hard else 10 * factors * (1 - factors)
        d_d = np.ascontiguousarray(d_gates.sum(axis=-1).transpose(1, 2, 0))
        d_earlier = d_gates[0] + d_gates[1]
        for slot in range(slots):
            d_d[: positions - slot, :, 0] -= d_earlier[slot:, :, slot]
        return d_d / options.resolution

    return gates, back


def _read(
    seed: Seed, layer: int, x: Array, gate: Array, d_gate: Array, options: PrpnOptions
) -> tuple[Array, Back]:
    name, size, (positions, sentences, inputs) = f"reader{layer}", options.nhid, x.shape
    key_weight, recurrent = seed.w[f"{name}.key"], seed.w[f"{name}.hidden"]
    dropped, dropped_back = seed.dropout(f"{name}.input", x, options.idropout if layer else options.dropout)
    before_key = seed.mask(f"{name}.key.before", (positions, sentences, inputs + size), options.idropout)
    after_key = seed.mask(f"{name}.key.after", (positions, sentences, size), options.idropout)
    recurrent_mask = seed.mask(f"{name}.recurrent", (1, size), options.rdropout)
    projected = (rows(dropped) @ seed.w[f"{name}.input"]).reshape(positions, sentences, -1)
    driven, hidden = (
        _Norm(seed, f"{name}.input", projected),
        _Norm(seed, f"{name}.hidden", np.empty_like(projected)),
    )
    cell = _Norm(seed, f"{name}.cell", seed.empty(positions, sentences, size))
    memory, no_bias = seed.zeros(2, positions + 1, sentences, size), seed.zeros(4 * size)
    key_input, ungated = np.empty_like(before_key), np.empty_like(gate)
    keys, squashed = seed.empty(2, positions, sentences, size)
    attended, gates = seed.empty(positions, 2, sentences, size), seed.empty(positions, sentences, 4, size)
    key_input[..., :inputs] = x
    for t in range(positions):
        key_input[t, :, inputs:] = memory[0, t]
        key_input[t] *= before_key[t]
        np.multiply(key_input[t] @ key_weight + seed.w[f"{name}.key.bias"], after_key[t], out=keys[t])
        own.attend(keys[t], memory, t, gate[t], ungated[t], attended[t])
        attended[t, 0] *= recurrent_mask
        np.matmul(attended[t, 0], recurrent, out=hidden.x[t])
        driven.at(t, gates[t].reshape(sentences, -1))
        activate(gates[t], hidden.at(t), no_bias)
        kernels.new_cell(gates[t], attended[t, 1:], memory[1, t + 1])
        cell.x[t] = memory[1, t + 1]
        kernels.emit(gates[t], cell.at(t), squashed[t], memory[0, t + 1])

    def back(d_h: Array) -> Array:
        d_memory, d_attended, d_x = np.zeros_like(memory), seed.empty(2, sentences, size), np.empty_like(x)
        d_memory[0, 1:] = d_h
        for t in reversed(range(positions)):
            kernels.emit_back(
                gates[t], squashed[t], d_memory[0, t + 1], d_normed := seed.zeros(sentences, size)
            )
            d_memory[1, t + 1] += cell.back(t, d_normed)
            kernels.new_cell_back(gates[t], attended[t, 1:], d_memory[1, t + 1], d_attended[1:])
            driven.back(t, d_gates := gates[t].reshape(sentences, -1))
            np.multiply(hidden.back(t, d_gates) @ recurrent.T, recurrent_mask, out=d_attended[0])
            own.attend_back(keys[t], memory, t, gate[t], ungated[t], d_attended, d_memory, d_gate[t])
            keys[t] *= after_key[t]
            d_key_input = keys[t] @ key_weight.T * before_key[t]
            d_x[t] = d_key_input[:, :inputs]
            d_memory[0, t] += d_key_input[:, inputs:]
        seed.learn(f"{name}.key", key_input, keys)
        seed.learn(f"{name}.hidden", np.ascontiguousarray(attended[:, 0]), hidden.x)
        seed.learn(f"{name}.input", dropped, driven.x)
        return d_x + dropped_back((rows(driven.x) @ seed.w[f"{name}.input"].T).reshape(x.shape))

    return memory[0, 1:], back


def _summarise(seed: Seed, h: Array, gate: Array, d_gate: Array, options: PrpnOptions) -> tuple[Array, Back]:
    """Each top state beside its summary of the earlier ones."""
    x, before_back = seed.dropout("predictor.key.before", h, options.idropout)
    x, key_back = seed.affine("predictor.key", x)
    keys, after_back = seed.dropout("predictor.key.after", x, options.idropout)
    memory = np.concatenate([np.zeros_like(h[:1]), h])[None]
    summary, ungated = np.empty_like(h), np.empty_like(gate)
    for t in range(len(h)):
        own.attend(keys[t], memory, t, gate[t], ungated[t], summary[t : t + 1])

    def back(d_y: Array) -> Array:
        d_memory, d_summary = np.zeros_like(memory), np.ascontiguousarray(d_y[..., options.nhid :])
        for t in range(len(h)):
            own.attend_back(
                keys[t], memory, t, gate[t], ungated[t], d_summary[t : t + 1], d_memory, d_gate[t]
            )
        return d_y[..., : options.nhid] + d_memory[0, 1:] + before_back(key_back(after_back(keys)))

    return np.concatenate([h, summary], axis=-1), back


def _tanh(x: Array) -> tuple[Array, Back]:
    kernels.tanh(x, y := np.empty_like(x))
    return y, lambda d_y: d_y * (1 - y * y)


def next_word_loss(seed: Seed, statistics: dict[str, Array], batch: Array, options: PrpnOptions) -> float:
    ids = np.where(batch == NO_WORD, UNKNOWN, batch)
    x, embed_back = seed.embed("embedding", ids)
    d, distances_back = _distances(seed, statistics, x, options)
    gates, gates_back = _gates(d, options)
    d_gates = np.zeros_like(gates)
    backs: list[Callable[[Array], Array]] = []

    def through(layer: tuple[Array, Back]) -> Array:
        backs.append(layer[1])
        return layer[0]

    for layer in range(options.nlayers):
        x = through(_read(seed, layer, x, gates[0], d_gates[0], options))
    x = through(_summarise(seed, x, gates[1], d_gates[1], options))
    x = through(seed.dropout("predictor.input", x, options.idropout))
    x = through(seed.affine("predictor", x))
    x = through(_batch_norm(seed, statistics, "predictor.norm", x))
    x = through(seed.dropout("output", through(_tanh(x)), options.dropout))

    scored = batch[1:] != NO_WORD
    weight, table = (-1 / scored.sum() * scored).astype(seed.dtype), "embedding" if options.tied else "output"
    d_x = np.zeros_like(x)
    log_p, d_x[:-1] = seed.log_softmax(table, "output.bias", x[:-1], ids[1:], weight)
    for back in reversed(backs):
        d_x = back(d_x)
    embed_back(d_x + distances_back(gates_back(d_gates)))
    return float((log_p * weight).sum())
