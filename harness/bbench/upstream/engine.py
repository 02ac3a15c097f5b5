"""Prepare a parser's own code once, then run it one seed at a time."""

import json
import os
import signal
from collections.abc import Callable, Generator
from contextlib import AbstractContextManager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any, get_args

from bbench.errors import RunError, UsageError, unknown
from bbench.upstream import environment, process
from bbench.upstream.checkout import checkout
from bbench.upstream.countdown import countdown
from bbench.upstream.lending import Loan
from bbench.upstream.pin import DRIVER, Upstream
from bbench.upstream.runtime import Device, Ending, Engine, Runtime, Worker
from bbench.util.cuda import BUILD
from bbench.util.gpu import OUR_REMEDY

__all__ = ["Runtime", "execute", "prepare"]

Event = dict[str, Any]
PROBE_SECONDS = 300
IMAGES_REMEDY = f"set BBENCH_DOCKER_BASE to an image that has its {BUILD} build."


def prepare(upstream: Upstream, engine: Engine, device: Device, say: Callable[[str], None]) -> Runtime:
    """Check out, verify, build and try the worker, so that a missing prerequisite shows before training."""
    if engine not in get_args(Engine):
        raise unknown("engine", engine, get_args(Engine))
    if device not in get_args(Device):
        raise unknown("device", device, get_args(Device))
    if not (upstream.patches / DRIVER).is_file():
        raise UsageError(f"{upstream.patches} has no {DRIVER}. Add it, or reinstall the plugin.")
    if upstream.container and not (upstream.container / "Dockerfile").is_file():
        fault = f"{upstream.container} has no Dockerfile. Add one, or leave `container` out of the pin."
        if engine == "docker":
            raise UsageError(fault)
        say(f"--engine docker cannot work: {fault}")

    runtime = Runtime(upstream, device, checkout(upstream, say))
    if engine == "docker":
        return _in_container(runtime, say)
    if folder := environment.ensure(upstream, say):
        runtime = replace(runtime, environment=folder, packages=str(environment.packages(folder)))
    return _probed(runtime)


def _in_container(runtime: Runtime, say: Callable[[str], None]) -> Runtime:
    from bbench.upstream import container, image

    upstream = runtime.upstream
    runtime = replace(runtime, memory=container.memory_limit(), image=image.ensure(upstream, say))
    if not (upstream.requirements or upstream.python):
        return _probed(runtime)
    python = _probed(replace(runtime, device="cpu")).versions["python"]
    loan = Loan.offered(_ask(runtime, {"installed": True}), python)
    extended = image.with_requirements(runtime, python, loan, say)
    return _probed(replace(runtime, image=extended, packages=container.PACKAGES))


def _probed(runtime: Runtime) -> Runtime:
    remedy = IMAGES_REMEDY if runtime.image else OUR_REMEDY
    probe = {"device": runtime.device, "packages": runtime.packages, "remedy": remedy}
    return replace(runtime, versions=_ask(runtime, {"probe": probe}))


def _ask(runtime: Runtime, request: dict[str, Any]) -> Any:
    with TemporaryDirectory(prefix="bbench-") as folder:
        try:
            [event] = _converse(runtime, request, "answer", Path(folder, "log"), PROBE_SECONDS)
        except RunError as error:
            raise UsageError(str(error)) from None
    return event["answer"]


def execute(
    runtime: Runtime, job: dict[str, Any], *, log: Path, timeout: float | None, goal: str = "trained"
) -> Generator[Event, None, None]:
    """Run one job and yield its events. However this ends, no process or container remains."""
    if job["device"] != runtime.device:
        raise RunError(f"The job is for {job['device']}, but the engine was prepared for {runtime.device}.")
    request = {"job": job, "requirements": runtime.upstream.requirements}
    yield from _converse(runtime, request, goal, log, timeout)


def _converse(
    runtime: Runtime, request: dict[str, Any], goal: str, log: Path, timeout: float | None
) -> Generator[Event, None, None]:
    """Yield the worker's events. The `goal` event is the last, and comes once the worker is gone."""
    last: Event = {}
    log.parent.mkdir(parents=True, exist_ok=True)
    with (
        log.open("wb", buffering=0) as file,
        _start(runtime, file) as worker,
        countdown(timeout, worker.kill) as late,
    ):
        for line in worker.talk(json.dumps(request).encode() + b"\n"):
            if (event := _decode(line)) is None:
                file.write(line)
            elif event["event"] in (goal, "error"):
                last = event
            else:
                yield event
        ending = worker.wait()

    if last.get("event") == goal:
        yield last
    elif last:
        raise RunError(last["text"] + (_log_end(log) if last.get("with_log") else ""))
    elif late.is_set():
        raise RunError(
            f"{runtime.upstream.name} did not finish within {timeout:g} s and was stopped. "
            "Raise --timeout, or lower --epochs."
        )
    else:
        raise RunError(_death(runtime, ending, log))


def _start(runtime: Runtime, log: IO[bytes]) -> AbstractContextManager[Worker]:
    if runtime.image is None:
        return process.start(runtime, log)
    from bbench.upstream import container

    return container.start(runtime, log)


def _decode(line: bytes) -> Event | None:
    """None for a line that a kill cut short, or that the interpreter printed before the worker began."""
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "event" in event else None


def _death(runtime: Runtime, ending: Ending, log: Path) -> str:
    name = runtime.upstream.name
    smaller = "lower --jobs, or choose a smaller batch or model with --set"
    killed = ending.status == 128 + signal.SIGKILL
    if ending.out_of_memory or (killed and runtime.memory):  # Podman does not say why it killed
        more = "Raise BBENCH_DOCKER_MEMORY" if runtime.memory else "Give Docker more memory"
        return f"{name}'s container ran out of memory and was killed. {more}, {smaller}."
    if killed:
        return f"{name} was killed, most likely because the machine ran out of memory. If so, {smaller}."
    return f"{name} ended with status {ending.status} before it had finished.{_log_end(log)}"


def _log_end(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - 4000))
        end = "\n".join(file.read().decode(errors="replace").splitlines()[-15:])
    return f" Its log ends:\n{end}" if end else ""
