"""A worker process: batches come in on standard input, and progress and records go out on standard output."""

import os
import pickle
import resource
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, BinaryIO

from bbench.batch import Batch
from bbench.errors import BbenchError
from bbench.ledger import Ledger
from bbench.records import Record
from bbench.training import train_native
from bbench.training_upstream import train_upstream

GRACE_SECONDS = 10  # to clean up, such as by removing a container, before being killed


@dataclass(frozen=True)
class Progress:
    epochs: float
    cpu_seconds: float  # the whole batch's, up to the last epoch's end
    epoch_ended: bool


@dataclass(frozen=True)
class Ended:
    """The batch is over. With an error, the seeds that sent no record did not finish."""

    error: str | None = None
    peak_bytes: int = 0  # the most that the training process has held so far


Message = Progress | Record | Ended


def described(fault: Exception) -> str:
    """bbench's own message, or any other fault with its traceback."""
    if isinstance(fault, BbenchError):
        return str(fault)
    return f"{type(fault).__name__}: {fault}\n\n{''.join(traceback.format_exception(fault))}"


def train(batch: Batch, send: Callable[[Message], None]) -> None:
    ledgers = [Ledger(batch, cell, seed, send) for cell, seed in batch.runs]
    reported, epochs_ended = 0.0, -1

    def progress(epochs: float) -> None:
        nonlocal reported, epochs_ended
        before, epochs_ended = epochs_ended, max(len(ledger.losses) for ledger in ledgers)
        if epochs_ended > before or time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            send(Progress(epochs, sum(ledger.cpu_seconds for ledger in ledgers), epochs_ended > before))

    try:
        if batch.runtime:
            train_upstream(batch.runtime, batch, ledgers[0], progress)
        else:
            train_native(batch.cell.load(), batch, ledgers, progress)
    except Exception as fault:
        error = described(fault)
        if len(ledgers) == 1 and ledgers[0].open:
            ledgers[0].fail(error)  # with the losses and untrained trees that it reached
        send(Ended(error))
    else:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN if batch.runtime else resource.RUSAGE_SELF)
        send(Ended(peak_bytes=usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)))


def _listen(pipe: BinaryIO, batches: SimpleQueue[Any]) -> None:
    """The pipe closes when the parent lets go of this worker, even by `kill -9`. Then the worker ends."""
    try:
        while True:
            batches.put(pickle.load(pipe))
    except (EOFError, pickle.UnpicklingError):
        pass
    finally:
        os.killpg(0, signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.killpg(0, signal.SIGKILL)


def serve(work: Callable[[Any, Callable[[object], None]], None]) -> None:
    """Call `work(batch, send)` for each batch that arrives."""
    # Whatever a plugin prints or reads must not touch the two pipes.
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    batches: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, batches), daemon=True).start()

    def send(message: object) -> None:
        try:
            with open(outgoing, "wb", closefd=False) as pipe:
                pickle.dump(message, pipe)
        except BrokenPipeError:
            sys.exit(1)

    while True:
        work(batches.get(), send)


def main() -> None:
    serve(train)
