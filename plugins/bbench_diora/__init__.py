"""DIORA (Drozdov et al. 2019). torch loads only when it trains."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bbench import Checkpoint, Corpus, Parser, Run, RunError, Sentence, Tree, hookimpl
from bbench_diora import limits
from bbench_diora.options import DioraOptions
from bbench_diora.source import UPSTREAM

if TYPE_CHECKING:
    from bbench_diora.training import Diora


@hookimpl
def bbench_describe() -> Parser:
    return Parser(
        name="diora",
        description="Inside-outside recursive auto-encoder (Drozdov et al. 2019).",
        options=DioraOptions,
        engines=("native", "upstream", "docker"),
        upstream=UPSTREAM,
        check=limits.check,
        cost=limits.cost,
        packing=limits.packing,
        fidelity="bbench_diora.fidelity",
        default=True,
    )


@hookimpl
def bbench_train(data: Sequence[Corpus], runs: Sequence[Run]) -> Iterator[Checkpoint]:
    from bbench_diora.training import Diora

    return Diora(data, runs).checkpoints()


@hookimpl
def bbench_parse(model: "Diora", sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
    return model.parse(sentences)


@hookimpl
def bbench_word_states(model: "Diora", sentences: Sequence[Sentence]) -> list[list[tuple[Any, ...]]]:
    return model.word_states(sentences)
