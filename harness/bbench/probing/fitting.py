"""Training with early stopping, which sees development data and nothing else."""

from collections.abc import Callable, Iterable
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from math import inf, isfinite
from typing import Any

import torch
from torch import Tensor, nn

from bbench.errors import RunError

LEARNING_RATE = 0.001
_IMPROVEMENT = 1e-4  # the share of the loss by which it must fall


@dataclass(frozen=True)
class Schedule:
    """The rate halves after each epoch that does not improve, and `patience` of those in a row end it."""

    epochs: int
    patience: int
    steps: int | None = None
    gain: float = 0  # what an improvement must amount to
    settling: int = 0  # early epochs, in which the objective still changes, are not compared


def adam(decayed: Iterable[Tensor], weight_decay: float, others: Iterable[Tensor] = ()) -> torch.optim.Adam:
    groups: list[dict[str, Any]] = [
        {"params": list(decayed), "weight_decay": weight_decay},
        {"params": list(others)},
    ]
    return torch.optim.Adam(groups, lr=LEARNING_RATE, fused=True)


def fit(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    schedule: Schedule,
    losses: Callable[[int], Iterable[Tensor]],
    dev_loss: Callable[[], float],
    progress: Callable[[float], None],
) -> list[float]:
    """Leave the model with its best epoch's weights, and return each epoch's development loss.

    `losses(epoch)` computes the loss of each of the epoch's batches as it is asked for.
    """
    history: list[float] = []
    lowest, best, stale, steps = inf, model.state_dict(), 0, 0
    for epoch in range(schedule.epochs):
        model.train()
        for loss in islice(losses(epoch), schedule.steps and schedule.steps - steps):
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            steps += 1
        model.eval()
        with torch.no_grad():
            history.append(dev_loss())
        if not isfinite(history[-1]):
            raise RunError(f"The development loss was not a finite number in epoch {epoch + 1}.")
        if epoch < schedule.settling or history[-1] < lowest * (1 - _IMPROVEMENT) - schedule.gain:
            lowest, best, stale = history[-1], deepcopy(model.state_dict()), 0
        else:
            stale += 1
            for group in optimiser.param_groups:
                group["lr"] /= 2
        if stale == schedule.patience or steps == schedule.steps:
            break
        progress((epoch + 1) / min(schedule.epochs, epoch + 7))  # a guess, since most stop early
    model.load_state_dict(best)
    return [round(loss, 5) for loss in history]
