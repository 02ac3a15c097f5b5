"""URNNG moves everything to a GPU, whether or not there is one."""

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.add_flags(gpu=0)
    if session.job["device"] == "cpu":
        session.replace(torch.cuda, "set_device", lambda device: None)
        session.replace(torch.Tensor, "cuda", lambda tensor: tensor)
        session.replace(torch.nn.Module, "cuda", lambda module: module)
