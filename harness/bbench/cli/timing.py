"""Native against upstream, in CPU seconds for one seed's full run, each on one thread."""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bbench.errors import BbenchError
from bbench.results.records import Record
from bbench.running.batch import Batch
from bbench.running.experiment import Experiment
from bbench.running.plan import plan
from bbench.running.pool import work_through
from bbench.running.runner import equipped
from bbench.running.schedule import Resources, Standing, deal
from bbench.running.training import Progress
from bbench.running.worker import Ended

FULL_EPOCHS = 30


@dataclass(frozen=True)
class Timing:
    seconds: float  # for each seed, over FULL_EPOCHS
    timed_epochs: int  # each further one is counted at the time of the last of these
    seeds: int
    peak_bytes: int


def _work(plugin: str, corpus: str, engine: str, seeds: int, epochs: int, root: Path) -> list[Batch]:
    """The batches that `bbench run` would make, with the stopping rule off and the epochs cut short."""
    settings: dict[str, Any] = {
        "plugins": [plugin],
        "corpora": [corpus],
        "engine": engine,
        "epochs": FULL_EPOCHS,
    }
    cell = plan(Experiment().overridden({"tolerance": -1}, **settings))[0]
    work = deal([Standing(cell, [], list(range(seeds)), 0)], root, Resources(jobs=1))
    short = replace(cell, epochs=epochs)
    return [replace(batch, runs=tuple((short, seed) for _, seed in batch.runs)) for batch in work]


def _time(work: Sequence[Batch]) -> Timing:
    """Run batches in one new worker."""
    total, peak, marks = 0.0, 0, [0.0]
    with closing(work_through(deque(work), jobs=1)) as messages:
        for batch, message in messages:
            if isinstance(message, Record | Ended) and message.error:
                raise BbenchError(f"{batch.cell.plugin} failed on {batch.cell.engine}: {message.error}")
            if isinstance(message, Progress) and message.epoch_ended:
                # Epoch 0 ends with the untrained trees: the start-up before that is not training.
                marks = [message.cpu_seconds] if message.epochs == 0 else [*marks, message.cpu_seconds]
            elif isinstance(message, Ended):
                last = marks[-1] - marks[-2] if len(marks) > 1 else 0
                total += marks[-1] - marks[0] + last * (FULL_EPOCHS - batch.cell.epochs)
                peak, marks = max(peak, message.peak_bytes), [0.0]
    seeds = sum(len(batch.runs) for batch in work)
    return Timing(total / seeds, work[0].cell.epochs, seeds, peak)


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for logs, and an empty Numba cache for the workers, so that compiling can be timed."""
    with TemporaryDirectory(prefix="bbench-") as folder:
        before = os.environ.copy()
        os.environ["NUMBA_CACHE_DIR"] = folder
        try:
            yield Path(folder)
        finally:
            os.environ.clear()
            os.environ.update(before)


def compile_seconds(plugin: str, root: Path) -> float:
    """What a first tiny run costs beyond a second. It leaves the cache warm."""
    work = _work(plugin, "palindrome:N=64", "native", 1, FULL_EPOCHS, root)
    return max(0.0, _time(work).seconds - _time(work).seconds)


def time_engine(
    plugin: str, corpus: str, engine: str, seeds: int, epochs: int, root: Path, say: Callable[[str], None]
) -> Timing:
    say(f"Timing {plugin} on {corpus}, {engine}")
    return _time(equipped(_work(plugin, corpus, engine, seeds, epochs, root), say))
