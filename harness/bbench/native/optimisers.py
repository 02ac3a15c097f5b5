"""Clipping and Adam, as torch does them, with a norm and a rate for each seed. Tensors are [seed, weight]."""

import torch
from torch import Tensor


def clip_(gradient: Tensor, largest_norm: float) -> None:
    norm = torch.linalg.vector_norm(gradient, dim=1, keepdim=True)
    gradient.mul_((largest_norm / (norm + 1e-6)).clamp_(max=1))


class Adam:
    def __init__(self, values: Tensor, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8) -> None:
        self.values, self.betas, self.eps = values, betas, eps
        self.mean, self.square = torch.zeros_like(values), torch.zeros_like(values)
        self.steps = 0

    def step(self, gradient: Tensor, rate: float | Tensor) -> None:
        """Move the weights in place. `rate` is one number, or [seed, 1]."""
        beta1, beta2 = self.betas
        self.steps += 1
        self.mean.mul_(beta1).add_(gradient * (1 - beta1))
        self.square.mul_(beta2).add_(gradient.square().mul_(1 - beta2))
        spread = self.square.sqrt().div_((1 - beta2**self.steps) ** 0.5).add_(self.eps)
        self.values.sub_(torch.div(self.mean, spread, out=spread).mul_(rate / (1 - beta1**self.steps)))
