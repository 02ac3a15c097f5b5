"""Train the repository's model, and report to bbench."""

from bbench.upstream.session import spans


def train(session):
    job, tolerance = session.job, session.option("tolerance")
    model = session.module("toy").Model(job["vocabulary_size"])
    session.begin(model, lambda model: [spans(model.parse(ids)) for ids in job["test"]], len(job["train"]))
    while len(session.losses) < job["epochs"] and not session.settled(tolerance):
        for ids in job["train"]:
            session.step(model.update(ids))
        session.end_epoch()
    return model
