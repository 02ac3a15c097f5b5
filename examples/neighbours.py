"""A small parser that learns which words are neighbours, and splits where they are least likely to be."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np

from bbench import PARSE_ONLY, Checkpoint, Corpus, Options, Parser, Run, Sentence, Tree, decoders, hookimpl

Model = dict[str, np.ndarray]


class NeighbourOptions(Options):
    lr: float = 0.2
    decoder: Annotated[Literal["coo", "split"], PARSE_ONLY] = "coo"


@hookimpl
def bbench_describe() -> Parser:
    fair = {"decoder": "split"}
    return Parser(name="neighbours", options=NeighbourOptions, fair_decoder=fair, seed_globals=False)


@hookimpl
def bbench_train(data: Corpus, run: Run) -> Iterator[Checkpoint]:
    words = len(data.vocabulary)
    counts = np.zeros((words, words))
    np.add.at(counts, tuple(np.array([pair for own in data.train for pair in pairwise(own.ids)]).T), 1)
    links = run.rng("weights").normal(size=(words, words))  # how strongly one word draws the next
    yield Checkpoint({"links": links})
    while True:
        error = links - np.log1p(counts)
        links = links - run.options.lr * error
        yield Checkpoint({"links": links}, loss=np.square(error).mean())


@hookimpl
def bbench_parse(model: Model, sentences: Sequence[Sentence], run: Run) -> list[Tree]:
    ties = run.rng("ties")
    gaps = [[-model["links"][pair] for pair in pairwise(sentence.ids)] for sentence in sentences]
    if run.options.decoder == "split":
        return [decoders.split(own, ties) for own in gaps]
    return [decoders.coo(own, ties, reads="gap") for own in gaps]


@hookimpl
def bbench_get_weights(model: Model) -> Model:
    return model


@hookimpl
def bbench_set_weights(weights: Model) -> Model:
    return weights


@hookimpl
def bbench_mirror_weights(weights: Model) -> Model:
    return {"links": weights["links"].T}
