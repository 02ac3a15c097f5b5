"""The repository fixes its seed, which would make every run the same."""


def apply(session):
    session.replace_constant(session.module("toy").Model, "__init__", 1234, session.job["seed"])
