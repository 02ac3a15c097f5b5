"""Pass the options on. The rate's decay has no flag: it is an argument of the scheduler."""

from typing import Any

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.forward_options("nlayers", "nslots", "nlookback", "resolution", "hard", "tied")
    session.forward_options("dropout", "idropout", "rdropout", "lr", "weight_decay", "clip", "batch_size")
    session.add_flags(cuda=session.job["device"] == "cuda")
    factor = session.option("lr_decay")

    @session.wrap(torch.optim.lr_scheduler.ReduceLROnPlateau, "__init__")
    def scheduler(original: Any, self: Any, optimizer: Any, mode: str, half: float, **rest: Any) -> None:
        original(self, optimizer, mode, factor, **rest)
