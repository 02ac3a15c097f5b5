"""The torch of URNNG's day cleared gradients to zero, where today's removes them.

It matters in q's last epoch, which gives it no gradient: Adam then moves it on momentum alone.
"""

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.wrap(torch.optim.Optimizer, "zero_grad")(
        lambda original, optimizer, set_to_none=False: original(optimizer, set_to_none)
    )
