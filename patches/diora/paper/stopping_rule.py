"""The paper stops once an epoch changes the loss by 1e-5 or less."""

from typing import Any

from bbench.upstream.session import Finished, Session


def apply(session: Session) -> None:
    tolerance = session.option("tolerance")

    @session.wrap(session.module("train").ExperimentLogger, "log_epoch")
    def log_epoch(original: Any, *args: Any) -> None:
        original(*args)
        if session.settled(tolerance):
            raise Finished
