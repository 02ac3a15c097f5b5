"""In torch 0.3 a loss had one dimension, and indexing it gave a Python number."""

from bbench.upstream.session import Session


def apply(session: Session) -> None:
    script = session.script("main_UP.py")
    session.wrap(script, "criterion")(lambda original, *args: original(*args).view(1))
    session.wrap(script, "train")(lambda original: float(original()))
