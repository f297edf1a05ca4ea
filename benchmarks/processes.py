"""Timing whole processes, in a pipe or on a terminal."""

import fcntl
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

# As a user's shell would have it: bytecode is cached, and output is buffered.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k not in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")}
PATIENCE_SECONDS = 30
STYLE = re.compile(rb"\x1b\[[0-9;]*m")

# A process's peak size starts at that of the one that started it, so a small one does.
_LAUNCHER = """
import os, sys, time
silence = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=silence), 0)
seconds = time.perf_counter() - started
print(os.waitstatus_to_exitcode(status), seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def typical(costs):
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.megabytes for cost in costs))


def shown(cost):
    return f"{cost.seconds:.2f} s, {cost.megabytes:,.0f} MB"


def cost_of(command, environment=ENVIRONMENT):
    seconds, _, megabytes = _measured(command, environment)
    return Cost(seconds, megabytes)


def cpu_cost_of(command):
    """With the time of the processes that it starts, so that a second core hides nothing."""
    return Cost(*_measured(command, ENVIRONMENT)[1:])


def _measured(command, environment):
    launcher = [sys.executable, "-ISc", _LAUNCHER, *command]
    status, *figures = subprocess.run(launcher, stdout=subprocess.PIPE, env=environment, check=True).stdout.split()
    if int(status) not in (0, 1) or (int(status) and "doctor" not in command):
        raise subprocess.CalledProcessError(int(status), command)
    return [*map(float, figures)]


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
