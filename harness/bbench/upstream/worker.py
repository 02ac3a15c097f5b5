"""The program that both engines run: `python -m bbench.upstream.worker CHECKOUT PATCHES SCRATCH`.

One JSON request comes in on standard input, and JSON events go out on standard output, one a line.
Whatever the parser prints goes to standard error. The end of standard input means that the caller is gone.
"""

from __future__ import annotations

import json
import os
import shutil
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

from bbench.upstream import imports, probe
from bbench.upstream.patching import Fault, ScriptFault
from bbench.upstream.session import Session


def main() -> int:
    checkout, patches, scratch = map(Path, sys.argv[1:])
    events = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    caller = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # training scripts take KeyboardInterrupt for "finish early"

    def emit(event: dict[str, Any]) -> None:
        try:
            line = json.dumps({**event, "cpu_seconds": time.process_time()}, default=plain)
            print(line, file=events, flush=True)
        except BrokenPipeError:
            abandon()

    def abandon() -> None:
        shutil.rmtree(scratch, ignore_errors=True)
        if os.getpgrp() == os.getpid():
            os.killpg(os.getpid(), signal.SIGKILL)
        os._exit(1)  # a container's first process is immune to its own signals

    def watch() -> None:
        with suppress(OSError):
            caller.read()
        abandon()

    line = caller.readline()
    if not line.endswith(b"\n"):
        abandon()
    request = json.loads(line)
    threading.Thread(target=watch, daemon=True).start()
    scratch.mkdir(exist_ok=True)
    os.chdir(scratch)
    try:
        if "probe" in request:
            emit({"event": "answer", "answer": probe.probe(**request["probe"])})
        elif "installed" in request:
            emit({"event": "answer", "answer": probe.installed()})
        elif "texts" in request["job"]:
            from bbench.upstream.symmetry import check_symmetry

            check_symmetry(checkout, patches, request["job"], emit, scratch)
        else:
            with Session(checkout, patches, request["job"], emit, scratch) as session:
                run(session, request["requirements"])
    except SystemExit as ending:  # a traceback would push the script's own message out of the log's end
        print(f"The script exited with {ending.code!r}.", file=sys.stderr)
        return 1
    except ScriptFault as fault:
        if cause := fault.__cause__:
            print("The last error that the script caught:", file=sys.stderr)
            traceback.print_exception(type(cause), cause, cause.__traceback__)
        text = explain(cause) if cause else None
        emit({"event": "error", "text": text or str(fault), "with_log": not text})
        return 1
    except BaseException as error:
        traceback.print_exc()
        if text := explain(error):
            emit({"event": "error", "text": text})
        return 1
    return 0


def plain(value: Any) -> Any:
    """For JSON: a decoder's spans often come as a set, or in numpy's or torch's numbers."""
    return value.tolist() if hasattr(value, "tolist") else sorted(value)


def run(session: Session, requirements: list[str]) -> None:
    try:
        session.run()
    except (ModuleNotFoundError, ScriptFault) as error:
        cause = error.__cause__ if isinstance(error, ScriptFault) else error
        if isinstance(cause, ModuleNotFoundError) and (
            advice := imports.advice(cause, session.checkout, session.patches, requirements)
        ):
            raise (ScriptFault(f"{error}\n{advice}") if cause is not error else Fault(advice)) from cause
        raise


def explain(error: BaseException) -> str | None:
    """The cause and the remedy, where they are known. Otherwise the caller shows the log's end."""
    if isinstance(error, Fault):
        return str(error)
    if isinstance(error, MemoryError) or any(s in str(error) for s in ("out of memory", "allocate memory")):
        return "The parser ran out of memory. Lower --jobs, or choose a smaller batch or model with --set."
    return None


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # waits neither for the thread that reads standard input nor for the parser's own
