"""PRPN's cell inherits from a class that had no arguments in torch 0.3, and got `torch` by a star import."""

from unittest import mock

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    with mock.patch.object(torch.nn.modules.rnn, "RNNCellBase", torch.nn.Module):
        session.module("LSTMCell").torch = torch
