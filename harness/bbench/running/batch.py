"""The unit of work that goes to a worker."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from bbench.running.plan import Cell
from bbench.upstream.runtime import Runtime


@dataclass(frozen=True)
class Batch:
    """Runs that one worker trains together. Their cells differ at most in their training sentences."""

    runs: tuple[tuple[Cell, int], ...]  # each run's cell and seed
    root: Path  # the results folder
    device: str = "cpu"
    timeout: float | None = None  # seconds for each run
    runtime: Runtime | None = None  # the authors' code, on the engines that run it

    @property
    def cell(self) -> Cell:
        """The first run's cell, for what they all share."""
        return self.runs[0][0]

    @property
    def time_limit(self) -> float | None:
        """For the whole batch. The authors' engines keep their own clock."""
        return None if self.timeout is None or self.runtime else self.timeout * len(self.runs)

    def alone(self, cell: Cell, seed: int) -> Self:
        return replace(self, runs=((cell, seed),))
