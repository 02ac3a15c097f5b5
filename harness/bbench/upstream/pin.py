"""What a plugin declares about its authors' repository."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

DRIVER = "driver.py"
#: Part of every upstream run's identity. Replace it, with any JSON value, when a change to `patching` or
#: `session` alters results. Stored runs depend on this first value, odd as it looks.
SESSION_VERSION = [
    "4a46156b3b3a5d638ed4c0d624e696810150b8436437a029398f13708aab2f0f",
    "f33dd9ec09be3a4e71b94201349d2dc8bfe3fe71ef4b6841807c16ef901a7f9c",
]


@dataclass(frozen=True)
class Upstream:
    """A repository at one commit, with the patches and the image that make it run."""

    name: str
    """The checkout's folder under BBENCH_SOURCES, and part of the image's name."""
    url: str
    commit: str
    patches: Path
    """A folder with `driver.py`; every other Python file in or below it is a patch."""
    container: Path
    """A folder with a Dockerfile that takes its base image as the argument BASE."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9]+([._-][a-z0-9]+)*", self.name):
            raise ValueError(f"The name {self.name!r} must be lower-case words joined by '-', '_' or '.'.")
        if not re.fullmatch(r"[0-9a-f]{40}", self.commit):
            raise ValueError(f"Pin {self.name} to a full 40-digit commit hash, not to {self.commit!r}.")

    def patch_names(self) -> list[str]:
        """The patches, in the order in which they are applied."""
        return patch_names(self.patches)

    def fingerprint(self) -> str:
        """A hash of the commit, the patches, the image definition and the code that applies them."""
        return digest(self.commit, contents(self.patches), contents(self.container), SESSION_VERSION)


def patch_names(folder: Path) -> list[str]:
    files = [name for name in contents(folder) if name.endswith(".py") and name != DRIVER]
    return [name.removesuffix(".py") for name in files if not Path(name).name.startswith("_")]


def contents(folder: Path) -> dict[str, str]:
    """Each file's hash by its relative name, in order, without caches and hidden files."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {
        name: _hash(files[name]) for name in sorted(files) if not re.search(r"(^|/)(\.|__pycache__)", name)
    }


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
