"""The paper stops once an epoch changes the loss by 1e-5 or less."""

from typing import Any

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    tolerance = session.option("tolerance")

    @session.wrap(session.script("main_UP.py"), "train")
    def epoch(original: Any) -> float:
        if session.settled(tolerance):
            raise KeyboardInterrupt  # the script's own early exit, after which it reloads its best epoch
        return original()
