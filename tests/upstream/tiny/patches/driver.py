from contextlib import suppress

from bbench.upstream.session import Finished, spans


def train(session):
    tiny, job = session.module("tiny_parser"), session.job
    session.wrap(tiny, "update")(lambda update, *args: session.step(update(*args)))

    @session.wrap(tiny, "finish_epoch")
    def finish_epoch(original):
        session.end_epoch()
        original()

    model = tiny.Model(job["seed"])
    session.begin(model, lambda model: [spans(model.parse(s)) for s in job["test"]], len(job["train"]))
    with suppress(Finished):
        tiny.fit(model, job["train"], job["epochs"])
    return model
