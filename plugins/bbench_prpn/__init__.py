"""PRPN (Shen et al. 2018). torch loads only when it trains."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from bbench import Checkpoint, Corpus, Parser, Run, RunError, Sentence, Tree, hookimpl
from bbench_prpn import limits
from bbench_prpn.options import PrpnOptions
from bbench_prpn.source import UPSTREAM

if TYPE_CHECKING:
    from bbench_prpn.training import Prpn


@hookimpl
def bbench_describe() -> Parser:
    return Parser(
        name="prpn",
        description="Parsing-reading-predict network (Shen et al. 2018).",
        options=PrpnOptions,
        engines=("native", "upstream", "docker"),
        upstream=UPSTREAM,
        check=limits.check,
        cost=limits.cost,
        packing=limits.packing,
        fidelity="bbench_prpn.fidelity",
        default=True,
    )


@hookimpl
def bbench_train(data: Sequence[Corpus], runs: Sequence[Run]) -> Iterator[Checkpoint]:
    from bbench_prpn.training import Prpn

    return Prpn(data, runs).checkpoints()


@hookimpl
def bbench_parse(model: "Prpn", sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
    return model.parse(sentences)


@hookimpl
def bbench_word_states(model: "Prpn", sentences: Sequence[Sentence]) -> list[list[tuple[Any, ...]]]:
    return model.word_states(sentences)
