"""URNNG (Kim et al. 2019). torch loads only when it trains."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bbench import Checkpoint, Corpus, Parser, Run, RunError, Sentence, Tree, hookimpl
from bbench_urnng import limits
from bbench_urnng.options import UrnngOptions
from bbench_urnng.source import UPSTREAM

if TYPE_CHECKING:
    from bbench_urnng.training import Urnng


@hookimpl
def bbench_describe() -> Parser:
    return Parser(
        name="urnng",
        description="Unsupervised recurrent neural network grammar (Kim et al. 2019).",
        options=UrnngOptions,
        engines=("native", "upstream", "docker"),
        upstream=UPSTREAM,
        check=limits.check,
        cost=limits.cost,
        packing=limits.packing,
        fidelity="bbench_urnng.fidelity",
        default=True,
    )


@hookimpl
def bbench_train(data: Sequence[Corpus], runs: Sequence[Run]) -> Iterator[Checkpoint]:
    from bbench_urnng.training import Urnng

    return Urnng(data, runs).checkpoints()


@hookimpl
def bbench_parse(model: "Urnng", sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
    return model.parse(sentences)


@hookimpl
def bbench_word_states(model: "Urnng", sentences: Sequence[Sentence]) -> list[list[tuple[Any, ...]]]:
    return model.word_states(sentences)
