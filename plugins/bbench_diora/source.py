"""Where the authors' DIORA is, and what makes it run."""

from pathlib import Path

import bbench_containers
import bbench_patches

from bbench.upstream import Upstream

UPSTREAM = Upstream(
    name="diora",
    url="https://github.com/iesl/diora",
    commit="110b9b0881907ec049dd60cd93ff6ef084582b3b",
    patches=Path(bbench_patches.__file__).parent / "diora",
    container=Path(bbench_containers.__file__).parent / "diora",
)
