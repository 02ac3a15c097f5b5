"""Levels 1 and 2: do two traces of the same weights, batches and draws agree?"""

from collections.abc import Callable, Sequence
from math import hypot, inf, isnan

import numpy as np
import torch

from bbench.fidelity.checks import Check
from bbench.fidelity.trace import Arrays, Trace

TOLERANCE = 1e-4
#: A tensor is measured against its own norm, or this share of the norm of all of them if that is more.
#: In float32, rounding alone moves the authors' own gradients by 1e-6 of that norm.
#: An inert weight, whose true gradient is zero, is always measured against the norm of them all.
FLOOR = {torch.float32: 0.1, torch.float64: 1e-6}


def _relative(difference: float, size: float) -> float:
    if difference == 0:
        return 0.0
    return inf if size == 0 or isnan(difference / size) else difference / size


def _worst(quantity: str, differences: dict[str, float], ours: int, theirs: int, unit: str) -> list[Check]:
    if ours != theirs:
        return [Check(quantity, inf, TOLERANCE, f"{ours} {unit}s native, {theirs} upstream")]
    if not differences:
        return []
    where = max(differences, key=differences.__getitem__)
    return [Check(quantity, differences[where], TOLERANCE, where)]


def _numbers(quantity: str, unit: str, ours: Sequence[float], theirs: Sequence[float]) -> list[Check]:
    differences = {
        f"{unit} {number}": _relative(abs(a - b), abs(b))
        for number, (a, b) in enumerate(zip(ours, theirs, strict=False), 1)
    }
    return _worst(quantity, differences, len(ours), len(theirs), unit)


def _tensors(
    quantity: str, unit: str, ours: Sequence[Arrays], theirs: Sequence[Arrays], floor: Callable[[str], float]
) -> list[Check]:
    differences = {}
    for number, (a, b) in enumerate(zip(ours, theirs, strict=False), 1):
        norms = {name: float(np.linalg.norm(tensor)) for name, tensor in b.items()}
        whole = hypot(*norms.values())
        for name, norm in norms.items():
            distance = float(np.linalg.norm(a[name] - b[name]))
            differences[f"{name}, {unit} {number}"] = _relative(distance, max(norm, floor(name) * whole))
    return _worst(quantity, differences, len(ours), len(theirs), unit)


def agreement(ours: Trace, theirs: Trace, dtype: torch.dtype, inert: Sequence[str]) -> list[Check]:
    def floor(name: str) -> float:
        return 1 if name in inert else FLOOR[dtype]

    pairs = list(zip(ours.untrained + ours.trained, theirs.untrained + theirs.trained, strict=True))
    unlike = sum(a != b for a, b in pairs)
    return [
        *_numbers("loss", "step", ours.step_losses, theirs.step_losses),
        *_numbers("epoch loss", "epoch", ours.epoch_losses, theirs.epoch_losses),
        *_tensors("gradients", "step", ours.gradients, theirs.gradients, floor),
        *_tensors("weight changes", "epoch", ours.changes, theirs.changes, floor),
        *_tensors("running statistics", "epoch", ours.statistics, theirs.statistics, floor),
        Check("trees", unlike, 0, f"{unlike} of {len(pairs)} differ"),
    ]
