"""PRPN divides an epoch's summed loss by its batches minus one. With one batch, take that batch's loss."""

from typing import Any

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    @session.wrap(session.script("main_UP.py"), "train")
    def epoch(original: Any) -> float:
        loss = original()
        return session.step_losses[0] if len(session.step_losses) == 1 else loss
