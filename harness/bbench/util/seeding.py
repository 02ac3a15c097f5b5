"""Random streams that depend on a run's seed and a name, and on nothing else."""

import hashlib
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """A new generator, at the start of the seed's stream of that name."""
    digest = hashlib.sha256(f"{seed}/{name}".encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))


@contextmanager
def seeded_globals(seed: int, name: str, load_torch: bool = True) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch, and put their states back afterwards."""
    python_seed, numpy_seed, torch_seed = stream(seed, name).integers(2**32, size=3).tolist()
    with ExitStack() as streams:
        if load_torch or "torch" in sys.modules:
            import torch

            gpus = range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []
            streams.enter_context(torch.random.fork_rng(gpus))
            torch.manual_seed(torch_seed)
        streams.callback(random.setstate, random.getstate())
        streams.callback(np.random.set_state, np.random.get_state())
        random.seed(python_seed)
        np.random.seed(numpy_seed)
        yield
