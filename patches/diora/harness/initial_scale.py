"""Scale the initial matrices by `init_scale`. The script has no flag for that."""

from typing import Any

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    if "init_scale" not in session.job["options"]:  # the default is left out
        return
    scale = session.option("init_scale")

    @session.wrap(session.module("train"), "build_net")
    def build_net(original: Any, *args: Any, **kwargs: Any) -> Any:
        trainer = original(*args, **kwargs)
        for weight in trainer.net.parameters():
            if weight.requires_grad and weight.ndim == 2:  # the one-hot words are a fixed matrix
                weight.data *= scale
        return trainer
