"""Somebody's repository as a plugin. Run ./make-repository first, which stands in for their server."""

from pathlib import Path

from bbench import Options, Parser, hookimpl
from bbench.upstream import Upstream

HERE = Path(__file__).parent
UPSTREAM = Upstream(
    name="toy",
    url=str(HERE / "toy.git"),  # for a real one, its https:// address
    commit="0e0ad98fb8086579b9b686107dffade6024d0b5a",
    patches=HERE / "patches",
    container=HERE / "container",
)


class ToyOptions(Options):
    rate: float = 0.001


@hookimpl
def bbench_describe():
    return Parser(name="toy", options=ToyOptions, engines=["upstream", "docker"], upstream=UPSTREAM)
