"""Where the authors' URNNG is, and what makes it run."""

from pathlib import Path

import bbench_containers
import bbench_patches

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="urnng",
    url="https://github.com/harvardnlp/urnng",
    commit="b1eeffa5b590f37e692f074026c48bd9562e7fad",
    patches=Path(bbench_patches.__file__).parent / "urnng",
    container=Path(bbench_containers.__file__).parent / "urnng",
)
