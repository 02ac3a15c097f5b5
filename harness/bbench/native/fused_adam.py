"""`clip_` and `Adam.step` in two passes over the weights, for the fused path."""

from itertools import repeat

import numpy as np
from torch import Tensor

from bbench.native.kernels import Array, kernel
from bbench.native.optimisers import Adam
from bbench.native.process import stepping


@kernel
def clip_factor(gradient: Array, largest_norm: float) -> tuple[float, float]:
    """What clipping multiplies by, and the squared norm."""
    squares = 0.0
    for at in range(len(gradient)):
        squares += gradient[at] * gradient[at]
    factor = largest_norm / (np.sqrt(squares) + 1e-6)
    return gradient.dtype.type(1 if factor > 1 else factor), squares


@kernel
def _step(
    values: Array, mean: Array, square: Array, gradient: Array, largest_norm: float, numbers: Array
) -> bool:
    rate, decay, eps, correction = numbers[0], numbers[1], numbers[2], numbers[3]
    beta1, rest1, beta2, rest2 = numbers[4], numbers[5], numbers[6], numbers[7]
    (clip, squares), moved = clip_factor(gradient, largest_norm), 0
    for at in range(len(values)):
        before = values[at]
        own = gradient[at] * clip + decay * before
        mean[at] = first = mean[at] * beta1 + own * rest1
        square[at] = second = square[at] * beta2 + own * own * rest2
        values[at] = after = before - rate * first / (np.sqrt(second) * correction + eps)
        moved |= after != before
    return squares != 0 or moved != 0


def next_numbers(adam: Adam, rate: float | Tensor, decay: float = 0) -> Array:
    """Count a step, and give each seed's `numbers` for it, in the order that `_step` reads them."""
    adam.steps += 1
    (beta1, beta2), steps = adam.betas, adam.steps
    shared = (decay, adam.eps, (1 - beta2**steps) ** -0.5, beta1, 1 - beta1, beta2, 1 - beta2)
    rates = np.broadcast_to(np.asarray(rate).ravel(), len(adam.values)) / (1 - beta1**steps)
    return np.array([[own, *shared] for own in rates], adam.values.numpy().dtype)


def clipped_step(
    adam: Adam, gradient: Tensor, largest_norm: float, rate: float | Tensor, decay: float = 0
) -> list[bool]:
    """Clip, add `decay` times the weights, and step. Says which seeds had a gradient or moved a weight."""
    numbers = next_numbers(adam, rate, decay)
    values, mean, square, gradients = (own.numpy() for own in (adam.values, adam.mean, adam.square, gradient))
    with stepping():
        return list(map(_step, values, mean, square, gradients, repeat(float(largest_norm)), numbers))
