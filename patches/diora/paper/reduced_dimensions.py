"""The paper shrinks the model to suit its small corpora."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.forward_options("hidden_dim")
