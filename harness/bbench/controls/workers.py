"""Doing jobs in the pool's worker processes, with one progress bar."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from bbench.controls.jobs import Job
from bbench.pool import work_through
from bbench.terminal.progress import showing_progress
from bbench.worker import Ended, described, serve


def _work(job: Job, send: Callable[[object], None]) -> None:
    reported = 0.0

    def progress(share: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            send(float(share))

    try:
        job.work(progress)
    except Exception as fault:
        send(Ended(described(fault)))
    else:
        send(Ended())


def main() -> None:
    serve(_work)


Own = TypeVar("Own", bound=Job)


def failures(jobs: Sequence[Own], workers: int, noun: str) -> Iterator[tuple[Own, str]]:
    """Do the jobs, the longest first, and yield each that fails with its error."""
    waiting = deque(sorted(jobs, key=lambda job: -job.cost()))
    total, finished, ended = sum(job.cost() for job in jobs), 0.0, 0
    underway: dict[int, float] = {}  # by the job's id
    with (
        showing_progress(len(jobs), noun) as watch,
        closing(work_through(waiting, workers, __name__)) as news,
    ):
        for job, message in news:
            if isinstance(message, Ended):
                underway.pop(id(job), None)
                finished, ended = finished + job.cost(), ended + 1
                if message.error:
                    yield job, message.error
            else:
                underway[id(job)] = message * job.cost()
            watch(min((finished + sum(underway.values())) / total, 1), ended)
