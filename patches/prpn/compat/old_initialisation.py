"""PRPN leaves its layers to torch 0.3's initialisation, which differs from today's in two places.

A batch norm's scale began uniform on (0, 1), and a convolution's bound ignored its groups.
"""

from typing import Any

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    @session.wrap(torch.nn.BatchNorm1d, "reset_parameters")
    def batch_norm(original: Any, layer: torch.nn.BatchNorm1d) -> None:
        original(layer)
        torch.nn.init.uniform_(layer.weight)

    def convolution(layer: torch.nn.Conv1d) -> None:
        bound = (layer.in_channels * layer.kernel_size[0]) ** -0.5
        for weight in layer.parameters():
            torch.nn.init.uniform_(weight, -bound, bound)

    session.replace(torch.nn.Conv1d, "reset_parameters", convolution)
