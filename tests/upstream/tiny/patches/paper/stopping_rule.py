from bbench.upstream.session import Finished


def apply(session):
    tolerance = session.option("tolerance")

    @session.wrap(session.module("tiny_parser"), "finish_epoch")
    def finish_epoch(original):
        original()
        if session.settled(tolerance):
            raise Finished
