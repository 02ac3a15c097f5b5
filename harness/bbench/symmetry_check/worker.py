"""The worker of `bbench symmetry`: it checks one parser, and sends progress and then the finding."""

import os
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from bbench.mirroring.check import check
from bbench.mirroring.subject import SymmetryFinding
from bbench.mirroring.texts import Texts
from bbench.running.cell import Cell
from bbench.symmetry_check.subjects import HookSubject, ProgramSubject
from bbench.upstream.engine import Runtime, execute


@dataclass(frozen=True, eq=False)
class SymmetryJob:
    cell: Cell
    texts: Texts
    runtime: Runtime | None
    timeout = time_limit = None

    @property
    def tenant(self) -> object:
        """The check changes torch's settings, so no two share a process."""
        return self


def _upstream(job: SymmetryJob, runtime: Runtime, send: Callable[[object], None]) -> None:
    request = {
        "epochs": job.cell.epochs,
        "device": "cpu",
        "options": job.cell.options,
        "vocabulary_size": len(job.cell.corpus.vocabulary),
        "texts": asdict(job.texts),
    }
    with TemporaryDirectory(prefix="bbench-") as folder:
        events = execute(runtime, request, log=Path(folder, "log"), timeout=None, goal="finding")
        with closing(events):
            for event in events:
                send(event["text"] if event["event"] == "stage" else SymmetryFinding(**event["finding"]))


def work(job: SymmetryJob, send: Callable[[object], None]) -> None:
    if job.runtime:
        _upstream(job, job.runtime, send)
        return
    os.environ["BBENCH_PLAIN"] = "1"  # only torch's operations can be traced
    plugin = job.cell.load()
    if not plugin.program:
        with suppress(ImportError):  # a plugin may import it only inside its hooks
            import torch  # noqa: F401
    options = plugin.parser.options.model_validate(job.cell.options)
    subject = (ProgramSubject if plugin.program else HookSubject)(plugin, options, job.cell.corpus)
    send(check(subject, job.texts, job.cell.epochs, send))
