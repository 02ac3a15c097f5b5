"""PRPN selects a GPU even when it is not going to use one."""

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    if session.job["device"] == "cpu":
        session.replace(torch.cuda, "set_device", lambda device: None)
