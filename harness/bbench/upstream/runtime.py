"""What `prepare` hands to `execute`, and what both engines provide."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from bbench.upstream.pin import Upstream

Engine = Literal["upstream", "docker"]
Device = Literal["cpu", "cuda"]

WORKER = "bbench.upstream.worker"
#: The packages of bbench that a worker can import. Without bbench's own __init__.py above them, they
#: import none of bbench's dependencies.
WORKER_PACKAGES = {
    name: Path(__file__).resolve().parents[1] / name for name in ("upstream", "mirroring", "util")
}
ENVIRONMENT = {
    # One thread, because the order of a sum, and so a run's result, depends on the number of threads.
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONOPTIMIZE": "",
    "PYTHONUNBUFFERED": "1",
    "PYTHONWARNINGS": "",
    # Or torch 2.13 sends some products on a GPU to Triton, which needs a C compiler.
    "TORCH_DISABLE_NATIVE_JIT": "1",
}
#: They would put the packages of bbench's own Python ahead of a pin's requirements.
FOREIGN = ("PYTHONPATH", "PYTHONHOME", "VIRTUAL_ENV")


@dataclass(frozen=True)
class Runtime:
    """A verified checkout and the place where it runs: an image, an environment, or this interpreter."""

    upstream: Upstream
    device: Device
    checkout: Path
    image: str | None = None
    memory: int | None = None
    """The container's limit in bytes."""
    versions: dict[str, str] = field(default_factory=dict)
    """Of Python, torch, numpy and whatever the requirements brought, as the worker found them."""
    environment: Path | None = None
    """The pin's own virtual environment."""
    packages: str | None = None
    """The folder that holds its requirements, as the worker sees it."""

    def provenance(self) -> dict[str, Any]:
        return {
            "pin": {"url": self.upstream.url, "commit": self.upstream.commit},
            "patches": self.upstream.patch_names(),
            "image": self.image,
            "worker_versions": self.versions,
        }


class Ending(NamedTuple):
    status: int
    """As a shell gives it: 128 + n after signal n."""
    out_of_memory: bool = False


class Worker(Protocol):
    """A started worker. Its standard error goes to the log."""

    def talk(self, request: bytes) -> Iterator[bytes]:
        """Send the request, leave standard input open, and yield lines until the worker ends."""

    def wait(self) -> Ending: ...

    def kill(self) -> None:
        """End it now. Safe from another thread, and when it has already ended."""
