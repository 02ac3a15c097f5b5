"""The paper stops once an epoch changes the loss by 1e-5 or less."""

from typing import Any

import numpy

from bbench.upstream.session import Finished, Session


def apply(session: Session) -> None:
    tolerance = session.option("tolerance")

    # An epoch begins by permuting its batches. By then the one before it has been saved.
    @session.wrap(numpy.random, "permutation")
    def next_epoch(original: Any, batches: int) -> Any:
        if session.settled(tolerance):
            raise Finished
        return original(batches)
