"""Where the authors' PRPN is, and what makes it run."""

from pathlib import Path

import bbench_containers
import bbench_patches

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="prpn",
    url="https://github.com/yikangshen/PRPN",
    commit="42212fb5ed4234f507137eb05af26a810c1cd33a",
    patches=Path(bbench_patches.__file__).parent / "prpn",
    container=Path(bbench_containers.__file__).parent / "prpn",
)
