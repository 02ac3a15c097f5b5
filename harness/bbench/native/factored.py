"""A training step that never stores the gradients of some large matrices.

The gradient of a layer's matrix is xᵀ · d_y. If x has few rows, these two factors are far smaller than their
product, which would be zeroed, filled and read twice. So clipping gets its norm from the factors, and Adam
multiplies them a tile at a time, while the next tile's weights are on their way from memory.
"""

from collections.abc import Callable, Collection

import numpy as np
import torch
from torch import Tensor

from bbench.native.blocks import aligned, any_layout, fetch
from bbench.native.draws import Draws
from bbench.native.fused import Back, Seed, transposed
from bbench.native.fused_adam import clip_factor, next_numbers
from bbench.native.instructions import WIDTH
from bbench.native.kernels import Array, column_sums, inlined, kernel
from bbench.native.optimisers import Adam
from bbench.native.population import Population
from bbench.native.process import stepping
from bbench.native.products import PANEL, TILE_ROWS, add_wide_product, narrow_product, panels, tile_product
from bbench.native.vectors import lanes, sqrt

__all__ = ["factored_step"]

State = tuple[Array, Array, Array]  # some weights, and Adam's mean and square for each
_AHEAD = 160  # weights that are fetched early


@inlined
def _move(state: State, gradient: Array, clip: float, numbers: Array) -> None:
    """Adam's step on `clip` times the gradient, without decay. The gradient may be longer than the state."""
    values, mean, square = state
    rate, eps, correction = numbers[0], numbers[2], numbers[3]
    beta1, rest1, beta2, rest2 = numbers[4], numbers[5], numbers[6], numbers[7]
    upcoming = _AHEAD
    for k in lanes(len(values)):
        fetch(values, upcoming)
        fetch(mean, upcoming)
        fetch(square, upcoming)
        upcoming += WIDTH
        clipped = gradient[k] * clip
        mean[k] = first = mean[k] * beta1 + clipped * rest1
        square[k] = second = square[k] * beta2 + clipped * clipped * rest2
        values[k] -= rate * first / (sqrt(second) * correction + eps)


@kernel
def _move_by_gradient(state: State, gradient: Array, clip: float, numbers: Array) -> None:
    _move(state, gradient, clip, numbers)


@kernel
def _move_by_factors(state: State, x_t: Array, d_y: Array, clip: float, numbers: Array) -> None:
    values, mean, square = state
    columns = d_y.shape[1]
    d_y_panels = panels(any_layout(d_y), PANEL)
    gradient = aligned(TILE_ROWS, PANEL, d_y)
    for top in range(0, len(x_t), TILE_ROWS):
        inputs = x_t[top : top + TILE_ROWS]
        for left in range(0, columns, PANEL):
            tile_product(inputs, d_y_panels[left // PANEL], gradient)
            for row in range(len(inputs)):
                start = (top + row) * columns + left
                end = start + min(PANEL, columns - left)
                _move((values[start:end], mean[start:end], square[start:end]), gradient[row], clip, numbers)


@kernel
def _affine(x: Array, weight: Array, bias: Array) -> Array:
    y = np.empty((len(x), len(bias)), x.dtype)
    for row in range(len(y)):
        for k in lanes(len(bias)):
            y[row, k] = bias[k]
    add_wide_product(x, weight, y)
    return y


@kernel
def _whole_panel(x: Array) -> Array:
    """xᵀ, padded to whole vectors."""
    return panels(any_layout(x.T), -(-len(x) // WIDTH) * WIDTH)[0]


@kernel
def _affine_back(x: Array, weight: Array, d_y: Array, d_bias: Array) -> tuple[Array, float]:
    """x's gradient, and the squared norm of the weight's, which is the sum of (x · xᵀ) ∘ (d_y · d_yᵀ)."""
    column_sums(d_y, d_bias)
    d_y_t = _whole_panel(d_y)
    x_products = narrow_product(x, _whole_panel(x)).astype(np.float64)
    d_y_products = narrow_product(d_y, d_y_t)
    squares = np.sum(x_products * d_y_products)
    d_x = transposed(narrow_product(weight, d_y_t))[: len(x)]
    return d_x, abs(squares)  # rounding can make a zero negative


class _FactoredSeed(Seed):
    """The `factored` matrices have their gradients in `factors`, and not in `d`."""

    def __init__(self, population: Population, row: int, draws: Draws, factored: Collection[str]) -> None:
        super().__init__(population, row, torch.empty_like(population.values[row]), draws)
        self.factors: dict[str, tuple[Array, Array]] = {}
        self.factored_squares = 0.0
        for name in factored:
            del self.d[name]
        for gradient in self.d.values():
            gradient.fill(0)

    def affine(self, name: str, x: Array) -> tuple[Array, Back]:
        if name in self.d:
            return super().affine(name, x)
        inputs = self._rows(x)
        weight, bias = self.w[name], f"{name}.bias"

        def back(d_y: Array) -> Array:
            d_y = self._rows(d_y)
            self.factors[name] = transposed(inputs), d_y  # a copy: x may be weights that move first
            d_x, squares = _affine_back(inputs, weight, d_y, self.d[bias])
            self.factored_squares += squares
            return d_x.reshape(x.shape)

        return _affine(inputs, weight, self.w[bias]).reshape(*x.shape[:-1], -1), back

    def update(self, state: State, largest_norm: float, numbers: Array) -> None:
        squares = [clip_factor(gradient.ravel(), largest_norm)[1] for gradient in self.d.values()]
        clip, _ = clip_factor(np.sqrt([*squares, self.factored_squares]), largest_norm)
        end = 0
        for name, weight in self.w.items():
            start, end = end, end + weight.size
            values, mean, square = (array[start:end] for array in state)
            if name in self.d:
                _move_by_gradient((values, mean, square), self.d[name].ravel(), clip, numbers)
            else:
                x_t, d_y = self.factors[name]
                _move_by_factors((values, mean, square), x_t, d_y, clip, numbers)


def factored_step(
    population: Population,
    draws: Draws,
    loss: Callable[[Seed, int], float],
    factored: Collection[str],
    adam: Adam,
    largest_norm: float,
    rate: float,
) -> Tensor:
    """`fused.gradient` and `fused.clipped_step` in one, which returns each seed's loss.

    `loss` must use each of the `factored` matrices exactly once, through `Seed.affine`.
    """
    losses = []
    with stepping():
        for row, numbers in enumerate(next_numbers(adam, rate)):
            seed = _FactoredSeed(population, row, draws, factored)
            losses.append(loss(seed, row))
            state = adam.values[row].numpy(), adam.mean[row].numpy(), adam.square[row].numpy()
            seed.update(state, float(largest_norm), numbers)
    return population.values.new_tensor(losses)
