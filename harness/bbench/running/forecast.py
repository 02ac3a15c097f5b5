"""How long the missing runs will take on this machine, without training any."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean
from typing import Any

import numpy as np

from bbench.plugin.parser import Cost
from bbench.running.cell import Cell
from bbench.running.schedule import Backlog, Resources, guessed_seconds

REFERENCE_SECONDS = 2.0e-5  # what `slowness` times, on the machine of docs/studies/performance.md


@cache
def slowness() -> float:
    """This machine's time over the reference machine's, for a training step in miniature."""
    x, weights = (
        np.full((64, 50), 0.1, np.float32),
        np.full((50, 64), 0.1, np.float32),
    )  # too small for threads
    best = np.inf
    for _ in range(40):
        start = time.perf_counter()
        for _ in range(50):
            y = x @ weights
            (y * y + y) @ weights.T
        best = min(best, time.perf_counter() - start)
    return float(best / 50 / REFERENCE_SECONDS)


def _bookkeeping(cell: Cell) -> float:
    """Checking, scoring and storing one run's trees."""
    return 5e-6 * slowness() * sum(map(len, cell.corpus.test))


def cpu_seconds(backlog: Backlog) -> float | None:
    """For a cell's missing runs: from its finished ones, or else from its plugin's guess, if any."""
    cell, missing = backlog.cell, len(backlog.missing)
    if not missing:
        return 0.0
    if measured := [record.cpu_seconds for record in backlog.stored if record.provenance.device == "cpu"]:
        return (fmean(measured) + _bookkeeping(cell)) * missing
    if cell.built_in and not cell.counts_steps:
        return _bookkeeping(cell) * missing + cell.cost.parse_seconds * missing * slowness()
    if cell.engine != "native" or cell.cost == Cost():
        return None
    return (guessed_seconds(cell) * slowness() + _bookkeeping(cell)) * missing


def wall_seconds(backlogs: Sequence[Backlog], seconds: Sequence[float | None], workers: int) -> float:
    """The known part, shared among the workers, but never less than its longest run."""
    known = [(own, len(each.missing)) for each, own in zip(backlogs, seconds, strict=True) if own]
    return max([sum(own for own, _ in known) / workers, *(own / runs for own, runs in known)])


@dataclass(frozen=True)
class Forecast:
    cells: list[dict[str, Any]]
    known_seconds: float  # of the cells that have an estimate
    resources: Resources
    open_ended: bool  # `--seeds auto` may add more

    @property
    def seconds(self) -> float | None:
        return None if any(row["estimated_cpu_seconds"] is None for row in self.cells) else self.known_seconds


def forecast(backlogs: Sequence[Backlog], resources: Resources, open_ended: bool) -> Forecast:
    seconds = [cpu_seconds(backlog) if resources.device == "cpu" else None for backlog in backlogs]
    sharing = Counter((own.cell.training, *own.missing) for own in backlogs)  # these train once for them all
    seconds = [
        own if own is None or each.stored else own / sharing[each.cell.training, *each.missing]
        for each, own in zip(backlogs, seconds, strict=True)
    ]
    rows = [
        {
            "plugin": backlog.cell.plugin,
            "options": {key: backlog.cell.options[key] for key in backlog.cell.changed_options},
            "engine": backlog.cell.engine,
            "corpus": backlog.cell.corpus.spec,
            "epochs": backlog.cell.epochs,
            "done": len(backlog.done),
            "to_run": len(backlog.missing),
            "failed": backlog.failed,
            "estimated_cpu_seconds": own,
        }
        for backlog, own in zip(backlogs, seconds, strict=True)
    ]
    return Forecast(rows, wall_seconds(backlogs, seconds, resources.workers), resources, open_ended)
