"""Make the first update go wrong in the way that the option `trouble` names."""

import os
import signal
import socket
import subprocess
import sys
import time


def apply(session):
    def hang():
        helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
        where = {"pids": [os.getpid(), helper.pid], "scratch": str(session.scratch)}
        session.emit({"event": "note", "text": "", **where})
        print("tiny: hanging")
        time.sleep(120)

    def look_around():
        read_only = [bool(os.statvfs(at).f_flag & os.ST_RDONLY) for at in (session.checkout, "/", "/tmp")]
        networks = [name for _, name in socket.if_nameindex() if is_up(name)]
        session.emit({"event": "note", "uid": os.getuid(), "read_only": read_only, "networks": networks})
        return 1.0

    troubles = {
        "hang": hang,
        "look around": look_around,
        "crash": lambda: 1 / 0,
        "quit": lambda: os._exit(0),
        "nan": lambda: float("nan"),
        "killed": lambda: os.kill(os.getpid(), signal.SIGKILL),
        "memory error": lambda: bytearray(1 << 62),
        "eat memory": lambda: len(b"x" * (400 << 20)),
    }
    if trouble := session.option("trouble"):
        session.replace(session.module("tiny_parser"), "update", lambda *args: troubles[trouble]())


def is_up(interface):
    with open(f"/sys/class/net/{interface}/flags") as flags:
        return int(flags.read(), 16) & 1
