"""Where the authors' DIORA is, and what makes it run."""

from importlib.resources import files
from pathlib import Path

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="diora",
    url="https://github.com/iesl/diora",
    commit="110b9b0881907ec049dd60cd93ff6ef084582b3b",
    patches=Path(str(files("bbench_patches")), "diora"),
    container=Path(str(files("bbench_containers")), "diora"),
)
