"""Running a command as if lgi were not there: it gets the same streams, terminal and signals."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from inspector.support.errors import InspectorError

_PASSED_ON = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM")
# Ctrl+C reaches the whole process group, and `kill` reaches lgi alone. Only the second must be passed on, and lgi tells
# them apart by asking this bystander whether it got the signal too. If lgi is killed, it kills the command.
_BYSTANDER = """
import os, signal, sys
command = int(sys.stdin.readline())
for line in sys.stdin:
    got_it = int(line) in signal.sigpending()
    got_it and signal.sigwait([int(line)])
    os.write(1, b"y" if got_it else b"n")
os.kill(command, signal.SIGKILL)
"""


def run_to_its_end(words: Sequence[str], environment: Mapping[str, str]) -> int:
    """The exit status, or minus the signal that ended it."""
    named = (getattr(signal, name) for name in _PASSED_ON if hasattr(signal, name))
    numbers = [number for number in named if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
    relay = _Relay(numbers)
    before: dict[int, Any] = {number: signal.signal(number, relay.receive) for number in numbers}
    try:
        try:
            command = subprocess.Popen(words, env=environment, close_fds=False)
        except OSError as error:
            raise InspectorError(f"{words[0]} cannot be started: {error.strerror}. Check that it runs alone.") from None
        relay.serve(command)
        return command.wait()
    finally:
        relay.close()
        for number, handler in before.items():
            signal.signal(number, handler)


class _Relay:
    def __init__(self, numbers: list[int]) -> None:
        self._command: subprocess.Popen[bytes] | None = None
        self._early: list[int] = []
        self._bystander: subprocess.Popen[bytes] | None = None
        if os.name == "posix":
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, numbers)  # it inherits this
            try:
                pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
                words = [sys.executable, "-ISc", _BYSTANDER]
                self._bystander = subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=quiet, bufsize=0)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def serve(self, command: "subprocess.Popen[bytes]") -> None:
        self._tell(command.pid)
        self._command = command
        for number in self._early:
            self._got_it_too(number)
            command.send_signal(number)

    def receive(self, number: int, _frame: object) -> None:
        if self._command is None:
            self._early.append(number)
        elif self._bystander and not self._got_it_too(number):
            self._command.send_signal(number)

    def close(self) -> None:
        if self._bystander:
            self._bystander.kill()
            self._bystander.communicate()
            self._bystander = None

    def _tell(self, number: int) -> None:
        if self._bystander and self._bystander.stdin:
            with suppress(OSError, ValueError):
                self._bystander.stdin.write(b"%d\n" % number)

    def _got_it_too(self, number: int) -> bool:
        self._tell(number)
        answers = self._bystander and self._bystander.stdout
        return bool(answers and not answers.closed and answers.read(1) == b"y")
