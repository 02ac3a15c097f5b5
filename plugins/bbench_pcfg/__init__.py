"""The neural and the compound PCFG (Kim, Dyer and Rush 2019). torch loads only when it trains."""

from bbench import Parser, hookimpl
from bbench_pcfg import limits
from bbench_pcfg.options import PcfgOptions


@hookimpl
def bbench_describe() -> Parser:
    return Parser(
        name="pcfg",
        description="Compound PCFG, or neural with latent_dim=0 (Kim et al. 2019). A negative control.",
        results_version=1,
        ignores_names=True,
        trainer="bbench_pcfg.training:Pcfg",
        options=PcfgOptions,
        check=limits.check,
        cost=limits.cost,
    )
