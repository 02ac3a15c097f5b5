"""PRPN gives Adam the integer 0 as a beta, which current torch refuses."""

from typing import Any

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    @session.wrap(torch.optim.Adam, "__init__")
    def adam(original: Any, *args: Any, **kwargs: Any) -> None:
        if "betas" in kwargs:
            kwargs["betas"] = tuple(map(float, kwargs["betas"]))
        original(*args, **kwargs)
