"""The repository has no flag for its rate, so set the constant."""


def apply(session):
    session.replace(session.module("toy"), "RATE", session.option("rate"))
