"""A memory for recurrences in which each row looks back to a different step, as a stack does.

Stacking the history at every step would do the same in quadratic time. Here a read or a write costs only
what it moves. A token passes through them all, so that autograd undoes them in reverse order.
"""

from typing import Any

import torch
from torch import Tensor


class _Write(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, x: Tensor, values: Tensor, gradients: Tensor) -> Tensor:
        values.copy_(x)
        ctx.gradients = gradients
        return token.clone()

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, Tensor, None, None]:
        return outputs[0], ctx.gradients, None, None


class _Read(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, token: Tensor, index: Tensor, values: Tensor, gradients: Tensor) -> Tensor:
        ctx.index, ctx.gradients = index, gradients
        return values.index_select(0, index)

    @staticmethod
    def backward(ctx: Any, *outputs: Tensor) -> tuple[Tensor, None, None, None]:
        ctx.gradients.index_add_(0, ctx.index, outputs[0])
        return outputs[0].new_zeros(()), None, None, None


class Tape:
    """Steps of shape [seed, row, feature]. It allows one backward pass."""

    def __init__(self, steps: int, like: Tensor) -> None:
        seeds, rows, features = like.shape
        self._values = like.new_empty(seeds, steps, rows, features)
        self._gradients = torch.zeros_like(self._values)
        self._token = like.new_zeros(())
        places = torch.arange(seeds * steps * rows, device=like.device).view(seeds, steps, rows)
        self._first_step = places[:, :1]
        self._written = 0

    def write(self, x: Tensor) -> None:
        """Append steps [seed, step, row, feature]."""
        at = slice(self._written, self._written + x.shape[1])
        self._token = _Write.apply(self._token, x, self._values[:, at], self._gradients[:, at])
        self._written = at.stop

    def read(self, steps: Tensor) -> Tensor:
        """For written steps [seed, any, row], each row's own values then: [seed, any, row, feature]."""
        index = (self._first_step + steps * steps.shape[2]).flatten()
        values = _Read.apply(self._token, index, self._values.flatten(0, 2), self._gradients.flatten(0, 2))
        return values.view(*steps.shape, -1)
