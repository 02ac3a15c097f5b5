"""Random streams that depend on a run's seed and a name, and on nothing else."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def stream(seed: int, name: str) -> np.random.Generator:
    """A new generator, at the start of the seed's stream of that name."""
    digest = hashlib.sha256(f"{seed}/{name}".encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(digest)))


@contextmanager
def seeded_globals(seed: int, name: str) -> Iterator[None]:
    """Seed the global generators of Python, NumPy and torch, and put their states back afterwards."""
    import torch

    python_seed, numpy_seed, torch_seed = stream(seed, name).integers(2**32, size=3).tolist()
    python_state, numpy_state = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(range(torch.cuda.device_count()) if torch.cuda.is_initialized() else []):
        random.seed(python_seed)
        np.random.seed(numpy_seed)
        torch.manual_seed(torch_seed)
        try:
            yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
