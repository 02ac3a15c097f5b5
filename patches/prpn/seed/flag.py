"""PRPN's seed flag reaches torch, which is its only source of randomness."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    session.add_flags(seed=session.job["seed"])
