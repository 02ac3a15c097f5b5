"""The neural and the compound PCFG (Kim, Dyer and Rush 2019). torch loads only when it trains."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from bbench import Checkpoint, Corpus, Parser, Run, RunError, Sentence, Tree, hookimpl
from bbench_pcfg import limits
from bbench_pcfg.options import PcfgOptions

if TYPE_CHECKING:
    from bbench_pcfg.training import Pcfg


@hookimpl
def bbench_describe() -> Parser:
    return Parser(
        name="pcfg",
        description="Compound PCFG, or neural with latent_dim=0 (Kim et al. 2019). A negative control.",
        options=PcfgOptions,
        check=limits.check,
        cost=limits.cost,
    )


@hookimpl
def bbench_train(data: Sequence[Corpus], runs: Sequence[Run]) -> Iterator[Checkpoint]:
    from bbench_pcfg.training import Pcfg

    return Pcfg(data, runs).checkpoints()


@hookimpl
def bbench_parse(model: "Pcfg", sentences: Sequence[Sentence]) -> list[list[Tree] | RunError]:
    return model.parse(sentences)
