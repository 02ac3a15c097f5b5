"""The weights of many seeds, in one tensor [seed, weight]."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from bbench.native.batching import Ids

Weights = dict[str, Tensor]
Rows = list[int] | slice  # some of the seeds


class Population:
    def __init__(
        self, initial: Sequence[Mapping[str, NDArray[Any]]], device: str, dtype: torch.dtype = torch.float32
    ) -> None:
        """`initial` holds each seed's named weights."""
        self.shapes = {name: array.shape for name, array in initial[0].items()}
        rows = [np.concatenate([weights[name].ravel() for name in self.shapes]) for weights in initial]
        self.values = torch.stack([torch.from_numpy(row).to(dtype) for row in rows]).to(device)

    def __len__(self) -> int:
        return len(self.values)

    def named(self, values: Tensor | None = None) -> Weights:
        """Views, by name, of the weights or of any tensor laid out like them, such as a gradient."""
        values = self.values if values is None else values
        parts = values.split([prod(shape) for shape in self.shapes.values()], dim=1)
        return {
            name: part.view(-1, *shape)
            for (name, shape), part in zip(self.shapes.items(), parts, strict=True)
        }

    def columns(self, *prefixes: str) -> slice:
        """Where the weights whose names begin so lie. They must have been declared next to each other."""
        chosen = [at for at, name in enumerate(self.shapes) if name.startswith(prefixes)]
        if chosen != list(range(chosen[0], chosen[-1] + 1)):
            raise ValueError(f"the weights {prefixes} are not adjacent")
        sizes = [prod(shape) for shape in self.shapes.values()]
        return slice(sum(sizes[: chosen[0]]), sum(sizes[: chosen[-1] + 1]))

    def gradient(
        self, batches: Sequence[Ids], loss: Callable[[Weights, Tensor, Rows], Tensor], apart: bool = False
    ) -> tuple[Tensor, Tensor]:
        """Each seed's loss [seed] and gradient [seed, weight] on its own batch of sentences.

        Seeds whose batches have one shape go through `loss(weights, ids, rows)` together, so no seed is
        ever padded to suit another. `rows` says which seeds those are. With `apart` they go one by one,
        which keeps even the rounding of a seed independent of the others.
        """
        alike: defaultdict[object, list[int]] = defaultdict(list)
        for row, batch in enumerate(batches):
            alike[row if apart else batch.shape].append(row)
        losses, gradients = self.values.new_empty(len(self)), None
        for members in alike.values():
            rows = slice(None) if len(alike) == 1 else members
            values = self.values[rows]
            weights = {name: view.requires_grad_() for name, view in self.named(values).items()}
            ids = torch.from_numpy(np.stack([batches[row] for row in members]))
            own = loss(weights, ids.to(values.device, non_blocking=True), rows)
            parts = torch.autograd.grad(own.sum(), list(weights.values()), materialize_grads=True)
            flat = torch.cat([part.flatten(1) for part in parts], dim=1)
            if len(alike) == 1:
                return own.detach(), flat
            gradients = torch.empty_like(self.values) if gradients is None else gradients
            losses[rows], gradients[rows] = own.detach(), flat
        assert gradients is not None
        return losses, gradients
