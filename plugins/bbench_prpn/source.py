"""Where the authors' PRPN is, and what makes it run."""

from importlib.resources import files
from pathlib import Path

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="prpn",
    url="https://github.com/yikangshen/PRPN",
    commit="42212fb5ed4234f507137eb05af26a810c1cd33a",
    patches=Path(str(files("bbench_patches")), "prpn"),
    container=Path(str(files("bbench_containers")), "prpn"),
)
