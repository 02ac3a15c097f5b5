"""PRPN's own element-wise work for the fused path. model.py states the equations."""

import numpy as np

from bbench.native.kernels import Array, kernel


@kernel
def layer_norm(x: Array, bias: Array, scale: Array, shift: Array, deviation: Array, out: Array) -> None:
    """Normalise x + bias [row, feature]. x is left standardised, for the way back."""
    real, size = x.dtype.type, x.shape[1]
    for row in range(len(x)):
        total = squares = real(0)
        for k in range(size):
            total += x[row, k] + bias[k]
        mean = real(total / size)
        for k in range(size):
            x[row, k] += bias[k] - mean
            squares += x[row, k] * x[row, k]
        deviation[row] = np.sqrt(squares / (size - 1))
        inverse = real(1 / (deviation[row] + 1e-6))
        for k in range(size):
            x[row, k] *= inverse
            out[row, k] = x[row, k] * scale[k] + shift[k]


@kernel
def layer_norm_back(
    x: Array, deviation: Array, scale: Array, d_y: Array, d_scale: Array, d_shift: Array
) -> None:
    """Replace the standardised x with the input's gradient."""
    real, size = x.dtype.type, x.shape[1]
    for row in range(len(x)):
        total = along = real(0)
        for k in range(size):
            d_scale[k] += d_y[row, k] * x[row, k]
            d_shift[k] += d_y[row, k]
        for k in range(size):
            total += d_y[row, k] * scale[k]
            along += d_y[row, k] * scale[k] * x[row, k]
        inverse, mean = real(1 / (deviation[row] + 1e-6)), real(total / size)
        pull = real(along / (deviation[row] * (size - 1)) if deviation[row] != 0 else 0.0)
        for k in range(size):
            x[row, k] = (d_y[row, k] * scale[k] - mean) * inverse - x[row, k] * pull


@kernel
def running_product_back(factors: Array, products: Array, d_products: Array) -> None:
    """Replace the gradient of a cumulative product [row, slot] with its factors', never dividing by one."""
    for row in range(len(factors)):
        later = 0.0
        for slot in range(factors.shape[1] - 1, -1, -1):
            later += d_products[row, slot]
            d_products[row, slot] = later * products[row, slot - 1] if slot else later
            later *= factors[row, slot]


@kernel
def attend(key: Array, memory: Array, t: int, gate: Array, ungated: Array, out: Array) -> None:
    """Mix the states before position t. memory is [h or c, position + 1, sentence, hidden], from zeros.

    out is [h or c, sentence, hidden]. A slot's weight is `ungated` times its gate, both [sentence, slot].
    """
    real, size, slots = key.dtype.type, key.shape[1], min(t + 1, gate.shape[1])
    for row in range(len(key)):
        best, total = real(-np.inf), real(1e-8)
        for slot in range(slots):
            dot = real(0)
            for k in range(size):
                dot += memory[0, t - slot, row, k] * key[row, k]
            ungated[row, slot] = dot / np.sqrt(size)
            best = max(best, ungated[row, slot])
        for slot in range(slots):
            ungated[row, slot] = np.exp(ungated[row, slot] - best)
            total += ungated[row, slot] * gate[row, slot]
        out[:, row] = 0
        for slot in range(slots):
            ungated[row, slot] /= total
            share = ungated[row, slot] * gate[row, slot]
            if share != 0:
                for part in range(len(out)):
                    for k in range(size):
                        out[part, row, k] += share * memory[part, t - slot, row, k]


@kernel
def attend_back(
    key: Array,
    memory: Array,
    t: int,
    gate: Array,
    ungated: Array,
    d_out: Array,
    d_memory: Array,
    d_gate: Array,
) -> None:
    """Add to d_memory and d_gate, and replace the key with its gradient."""
    real, size, slots = key.dtype.type, key.shape[1], min(t + 1, gate.shape[1])
    d_share, d_key = np.empty(slots, key.dtype), np.empty(size, key.dtype)
    for row in range(len(key)):
        average, best, total = 0.0, 0, 0.0
        for slot in range(slots):
            dot, share = real(0), ungated[row, slot] * gate[row, slot]
            for part in range(len(d_out)):
                for k in range(size):
                    dot += d_out[part, row, k] * memory[part, t - slot, row, k]
                if share != 0:
                    for k in range(size):
                        d_memory[part, t - slot, row, k] += share * d_out[part, row, k]
            d_share[slot] = dot
            average += share * dot
            best = slot if ungated[row, slot] > ungated[row, best] else best
        for slot in range(slots):
            d_mass = (d_share[slot] - average) * ungated[row, slot]
            d_gate[row, slot] += d_mass
            d_share[slot] = d_mass * gate[row, slot]
            total += d_share[slot]
        d_share[best] -= total  # the largest logit was subtracted from them all
        d_key[:] = 0
        for slot in range(slots):
            d_dot = real(d_share[slot] / np.sqrt(size))
            if d_dot != 0:
                for k in range(size):
                    d_key[k] += d_dot * memory[0, t - slot, row, k]
                    d_memory[0, t - slot, row, k] += d_dot * key[row, k]
        for k in range(size):
            key[row, k] = d_key[k]
