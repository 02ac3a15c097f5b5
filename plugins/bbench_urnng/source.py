"""Where the authors' URNNG is, and what makes it run."""

from importlib.resources import files
from pathlib import Path

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="urnng",
    url="https://github.com/harvardnlp/urnng",
    commit="b1eeffa5b590f37e692f074026c48bd9562e7fad",
    patches=Path(str(files("bbench_patches")), "urnng"),
    container=Path(str(files("bbench_containers")), "urnng"),
)
