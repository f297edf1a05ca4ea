"""lgi on a pseudo-terminal of its own, so that Ctrl+C is a signal."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time
from contextlib import contextmanager, suppress

PATIENCE_SECONDS = 60
PROMPT = "(Pdb) "
_CONTROL = re.compile(r"\x1b\[[0-9;?<>=$]*[A-Za-z]|\r")
# Takes the terminal, which only a session's leader can do for itself.
_START = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


class Session:
    def __init__(self, words, **options):
        self._ours, self._theirs = pty.openpty()
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", 30, 120, 0, 0))
        self.first_modes = self.modes
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self._theirs)
        self.process = subprocess.Popen(
            [sys.executable, "-c", _START, *map(str, words)],
            env={**os.environ, "TERM": "xterm", "INPUTRC": os.devnull, "COLUMNS": "120", "LINES": "30"},
            start_new_session=True,
            **{**streams, **options},
        )
        self.raw, self._read_to = b"", 0

    @property
    def modes(self):
        return termios.tcgetattr(self._ours)

    @property
    def is_waiting(self):
        state = subprocess.run(["ps", "-o", "stat=", "-p", str(self.process.pid)], capture_output=True, text=True)
        return state.stdout.strip().startswith("S")

    @property
    def text(self):
        return _CONTROL.sub("", self.raw.decode(errors="replace"))

    def expect(self, wanted):
        """Gives all that was shown since the last call, up to and with that text."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while (place := self.text.find(wanted, self._read_to)) < 0:
            assert time.monotonic() < deadline, self.text[-3000:]
            assert self._read() or self.process.poll() is None or self._read(), self.text[-3000:]
        start, self._read_to = self._read_to, place + len(wanted)
        return self.text[start : self._read_to]

    def wait_until(self, condition):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            assert time.monotonic() < deadline, self.text[-3000:]
            self._read()

    def press(self, keys):
        os.write(self._ours, keys.encode())

    def enter(self, command):
        self.press(f"{command}\r")
        return self.expect(f"\n{PROMPT}")

    def end(self, command=None):
        """Gives the exit status. The terminal must be as it was found."""
        if command is not None:
            self.press(f"{command}\r")
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self._read() or self.process.poll() is None:
            assert time.monotonic() < deadline, self.text[-3000:]
        self._read()
        assert self.modes == self.first_modes
        return self.process.returncode

    def hang_up(self):
        os.close(self._ours)
        self._ours = -1
        return self.process.wait(PATIENCE_SECONDS)

    def close(self):
        self.process.kill()
        self.process.wait()
        for descriptor in (self._ours, self._theirs):
            with suppress(OSError):
                os.close(descriptor)

    def _read(self):
        if is_ready := bool(select.select([self._ours], [], [], 0.05)[0]):
            self.raw += os.read(self._ours, 65536)
        return is_ready


@contextmanager
def on_terminal(*words, **options):
    session = Session(["-m", "inspector", *words] if words[0] != "-c" else words, **options)
    try:
        yield session
    finally:
        session.close()


def until_gone(pid):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True).stdout.strip()[:1] not in b"Z":
        assert time.monotonic() < deadline
        time.sleep(0.05)
