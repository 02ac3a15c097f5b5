"""Finding a model's weights. They are NumPy arrays that share its memory, so writing to one changes it."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from bbench.mirroring.subject import Array, Weights

_DEPTH = 4
_MOST_PARTS = 500  # a larger container holds data


def _parts(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, (Mapping, list, tuple)) and len(value) > _MOST_PARTS:
        return []
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple)):
        return list(zip(getattr(value, "_fields", range(len(value))), value))
    if inspect.ismodule(value) or inspect.isclass(value):
        return []
    return list(getattr(value, "__dict__", {}).items())


def _walk(value: Any, path: tuple[str, ...], with_numpy: bool) -> Iterator[tuple[str, Array]]:
    torch = sys.modules.get("torch")
    if isinstance(value, np.ndarray):
        if with_numpy and value.dtype.kind == "f" and value.flags.writeable:
            yield ".".join(path), value
    elif torch and isinstance(value, torch.Tensor):
        if (
            value.is_floating_point()
            and value.layout == torch.strided
            and not torch.nn.parameter.is_lazy(value)
        ):
            yield ".".join(path), value.detach().numpy()
    elif torch and isinstance(value, torch.nn.Module):
        for name, tensor in (*value.named_parameters(), *value.named_buffers()):
            yield from _walk(tensor, (*path, name), with_numpy)
    elif len(path) < _DEPTH and not (torch and isinstance(value, torch.optim.Optimizer)):
        for name, part in _parts(value):
            yield from _walk(part, (*path, str(name)), with_numpy)


def find_weights(model: Any, with_numpy: bool) -> Weights:
    """Its torch tensors of real numbers, by name. One that is tied to another has its first name only.

    A weight that is not found stays where it is, which can only make the check fail.
    """
    found: dict[int, tuple[str, Array]] = {}
    for name, array in _walk(model, (), with_numpy):
        if array.size:
            found.setdefault(array.ctypes.data, (name or "weights", array))
    return dict(found.values())


def originals(weights: Weights, parameters: Sequence[Any]) -> Weights:
    """The weights that train, where the untrained model is only a copy of those, as a running average is."""
    shown = {array.ctypes.data for array in weights.values()}
    arrays = (array for tensor in parameters for _, array in _walk(tensor, (), with_numpy=False))
    hidden = {array.ctypes.data: array for array in arrays if array.ctypes.data not in shown}
    found = dict(weights)
    for name, weight in weights.items():
        equal = (address for address, array in hidden.items() if np.array_equal(array, weight))
        if address := next(equal, None):
            found[name] = hidden.pop(address)
    return found


def copied(weights: Weights) -> Weights:
    return {name: array.copy() for name, array in weights.items()}


def write(weights: Weights, values: Weights) -> None:
    for name, array in weights.items():
        if name in values and array.shape == values[name].shape:
            np.copyto(array, values[name])


def largest_difference(one: Array, other: Array) -> float:
    """Infinities that agree make none, as in a mask."""
    if one.shape != other.shape:
        return np.inf
    with np.errstate(invalid="ignore"):
        gaps = np.where(one == other, 0, np.abs(one - other))
    return float(np.nan_to_num(gaps.max(initial=0), nan=np.inf, posinf=np.inf))
