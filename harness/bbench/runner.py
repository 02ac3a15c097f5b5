"""Running what a results folder still lacks: batches, retries and storage."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import cast

from bbench.batch import Batch
from bbench.errors import BbenchError, UsageError
from bbench.ledger import Ledger
from bbench.plan import Cell
from bbench.pool import work_through
from bbench.records import Record
from bbench.registry import load_plugin
from bbench.store import Store
from bbench.upstream.engine import Runtime, prepare
from bbench.upstream.runtime import Device, Engine
from bbench.worker import Ended, Progress

BATCH_MEMORY = 1 << 30  # for a batch's tensors, beside the few hundred MB that torch itself takes
MOST_SEEDS = {"cpu": 16, "cuda": 512}  # on a CPU, more fall out of the cache and gain nothing


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Resources:
    """How to run. None of it is part of a run's identity."""

    device: str = "cpu"
    jobs: int | None = None  # none: every core, or one worker for a GPU
    timeout: float | None = None

    @property
    def workers(self) -> int:
        return self.jobs or (cores() if self.device == "cpu" else 1)


@dataclass(frozen=True)
class Standing:
    """How far a results folder has come with one cell."""

    cell: Cell
    done: list[Record]
    missing: list[int]
    failed: int  # how many of the missing seeds were tried before


def standing(cell: Cell, seeds: Sequence[int], store: Store) -> Standing:
    records = store.cell_records(cell.plugin, cell.id)
    done = {seed: records[seed] for seed in seeds if seed in records and records[seed].status == "ok"}
    missing = [seed for seed in seeds if seed not in done]
    return Standing(cell, list(done.values()), missing, sum(seed in records for seed in missing))


def _runtime(plugin: str, engine: str, device: str, say: Callable[[str], None]) -> Runtime | None:
    """Check what the engine needs, before any training."""
    if device == "cuda" and engine != "docker":
        import torch

        if not torch.cuda.is_available():
            raise UsageError("torch sees no GPU. Install a CUDA build of torch, or use --device cpu.")
    upstream = load_plugin(plugin).parser.upstream
    if upstream is None or engine == "native":
        return None
    return prepare(upstream, cast(Engine, engine), cast(Device, device), say)


def _split(cell: Cell, seeds: Sequence[int], device: str, fewest: int) -> list[tuple[int, ...]]:
    """Even batches that fit the memory budget, and enough of them to keep the workers busy."""
    largest = 1
    if cell.engine == "native" and cell.load().batched:
        largest = max(1, min(MOST_SEEDS[device], BATCH_MEMORY // max(cell.cost.memory, 1)))
    count = min(len(seeds), fewest * ceil(len(seeds) / largest / fewest))
    return [tuple(seeds[len(seeds) * at // count : len(seeds) * (at + 1) // count]) for at in range(count)]


def batches(
    standings: Sequence[Standing], store: Store, resources: Resources, say: Callable[[str], None]
) -> list[Batch]:
    unfinished = [standing for standing in standings if standing.missing]
    engines = dict.fromkeys((standing.cell.source, standing.cell.engine) for standing in unfinished)
    runtimes = {key: _runtime(*key, resources.device, say) for key in engines}
    total = sum(standing.cell.cost.epoch_seconds * len(standing.missing) for standing in unfinished)
    work = []
    for cell, missing in ((standing.cell, standing.missing) for standing in unfinished):
        share = cell.cost.epoch_seconds * len(missing) / total if total else 1
        runtime = runtimes[cell.source, cell.engine]
        for seeds in _split(cell, missing, resources.device, max(1, ceil(share * resources.workers))):
            work.append(
                Batch(
                    tuple((cell, seed) for seed in seeds),
                    store.root,
                    resources.device,
                    resources.timeout,
                    runtime,
                )
            )
    return work


def run_batches(
    work: Sequence[Batch], store: Store, jobs: int, watch: Callable[[float, int], None] = lambda *_: None
) -> list[Record]:
    """Train and store every batch. `watch` hears the share of the work done and how many runs have ended."""
    records: dict[tuple[str, int], Record] = {}
    total = sum(batch.cell.cost.epoch_seconds * len(batch.runs) for batch in work) or 1
    finished = 0.0
    underway: dict[tuple[str, int], float] = {}

    def keep(batch: Batch, record: Record) -> None:
        nonlocal finished
        try:
            store.save(record)
        except OSError as error:
            raise BbenchError(
                f"Cannot write to {store.root}: {error.strerror}. "
                "The finished runs are intact; make room and repeat the command."
            ) from None
        records[record.cell, record.seed] = record
        finished += batch.cell.cost.epoch_seconds

    waiting = deque(work)
    with closing(work_through(waiting, jobs)) as messages:
        for batch, message in messages:
            cell, key = batch.cell, (batch.cell.id, batch.runs[0][1])
            unfinished = [(own, seed) for own, seed in batch.runs if (own.id, seed) not in records]
            if isinstance(message, Progress):
                share = min(message.epochs / max(cell.epochs, 1), 1)
                underway[key] = share * cell.cost.epoch_seconds * len(unfinished)
            elif isinstance(message, Ended):
                underway.pop(key, None)
                if len(batch.runs) > 1:  # only trying them alone shows which seed is at fault
                    waiting.extend(batch.alone(*run) for run in unfinished)
                elif unfinished:
                    ledger = Ledger(batch, *unfinished[0], partial(keep, batch))
                    ledger.fail(message.error or "The run ended with no trees.")
            else:
                keep(batch, message)
                underway[key] = underway.get(key, 0) * (1 - 1 / len(unfinished))
            watch(min((finished + sum(underway.values())) / total, 1), len(records))
    return list(records.values())
