"""Noticing that a parser has used no random number, so that another seed could only repeat its trees."""

import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from bbench.plugin.parser import Run


def _global_states() -> bytes:
    torch = sys.modules.get("torch")
    return pickle.dumps([random.getstate(), np.random.get_state(), torch and torch.get_rng_state().numpy()])


@contextmanager
def watched(run: Run, uses: list[str]) -> Iterator[Run]:
    """Yield a copy of the run. `uses` gains each source of chance that the block draws on."""
    handed: list[tuple[np.random.Generator, bytes]] = []

    class Watched(Run):
        def __getattribute__(self, name: str) -> Any:
            if name in ("seed", "__dict__"):
                uses.append(name)
            return object.__getattribute__(self, name)

        def __reduce__(self) -> tuple[Any, ...]:  # for a plugin that hands its run to another process
            return Run, (self.seed, self.options, self.epochs, self.device, self.progress)

        def rng(self, name: str = "") -> np.random.Generator:
            handed.append((rng := run.rng(name), pickle.dumps(rng)))
            return rng

    before = _global_states()
    yield Watched(run.seed, run.options, run.epochs, run.device, run.progress)
    uses += ["rng" for rng, state in handed if pickle.dumps(rng) != state]
    if _global_states() != before or run.device != "cpu":  # a GPU's generator is not watched
        uses.append("globals")
