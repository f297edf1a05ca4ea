"""Timing whole processes, in a pipe or on a terminal."""

import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

# As a user's shell would have it: bytecode is cached, and output is buffered.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")}
PATIENCE_SECONDS = 30
STYLE = re.compile(rb"\x1b\[[0-9;]*m")


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def typical(costs):
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def shown(cost):
    return f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB"


def cost_of(command, environment=ENVIRONMENT):
    started = time.perf_counter()
    usage = _usage_of(command, environment)
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def cpu_cost_of(command):
    """With the time of the processes that it starts, so that a second core hides nothing."""
    usage = _usage_of(command, ENVIRONMENT)
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def _usage_of(command, environment):
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in (0, 1) or (process.returncode and "doctor" not in command):
        raise subprocess.CalledProcessError(process.returncode, command)
    return usage


class Terminal:
    def __init__(self, descriptor):
        self._descriptor = descriptor
        self.started = time.perf_counter()
        self.process = None

    def peak_megabytes(self, field="VmHWM"):
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition(f"{field}:")[2].split()[0]) * 1024 / 1e6

    def wait_for(self, text):
        """Returns the time at which `text` was drawn."""
        seen = b""
        while text.encode() not in STYLE.sub(b"", seen):
            if not select.select([self._descriptor], [], [], PATIENCE_SECONDS)[0]:
                raise TimeoutError(f"{text!r} was never drawn")
            seen = seen[-200:] + os.read(self._descriptor, 1 << 16)
        return time.perf_counter()

    def idle(self, seconds):
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            if select.select([self._descriptor], [], [], left)[0]:
                os.read(self._descriptor, 1 << 16)

    def press(self, key):
        os.write(self._descriptor, key.encode())
        return time.perf_counter()


@contextmanager
def on_a_terminal(command, columns=120, rows=40):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
    terminal = Terminal(ours)
    environment = {**ENVIRONMENT, "TERM": "xterm-256color", "LANG": "C.UTF-8"}
    process = terminal.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)
