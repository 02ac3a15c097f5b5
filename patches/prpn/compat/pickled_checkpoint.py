"""PRPN's checkpoint is a pickled model, which torch now loads only on request. This run wrote it."""

import torch

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.wrap(torch, "load")(
        lambda original, file, **rest: original(file, **rest | {"weights_only": False})
    )
