"""DIORA's seed flag orders the batches, but reaches neither torch nor the negative sampler."""

from typing import Any

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    seed = session.job["seed"]
    session.add_flags(seed=seed)
    torch.manual_seed(seed)

    @session.wrap(session.module("diora.blocks.negative_sampler").NegativeSampler, "__init__")
    def seeded(original: Any, sampler: Any, *args: Any, **kwargs: Any) -> None:
        original(sampler, *args, **kwargs)
        sampler.set_seed(seed)
