"""A folder that is removed even if this process is killed, which no `finally` survives."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

# The trap is for a service manager, which signals every process of a service at once.
_SWEEP = 'trap "" HUP INT TERM; read _; rm -rf -- "$0"'


class Scratch(NamedTuple):
    path: str
    # A child that writes in the folder must inherit these descriptors, so that the sweeper waits for it too.
    held: list[int]


@contextmanager
def scratch_folder(parent: str, prefix: str) -> Iterator[Scratch]:
    folder = os.path.abspath(os.path.join(parent, prefix + os.urandom(8).hex()))
    sweeper = _start_sweeper(folder)  # first, so that the folder is never without one
    try:
        os.mkdir(folder, 0o700)
        yield Scratch(folder, [sweeper.stdin.fileno()] if sweeper and sweeper.stdin else [])
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        if sweeper:
            sweeper.communicate(b"\n")  # a fork may hold the pipe open


def _start_sweeper(folder: str) -> "subprocess.Popen[bytes] | None":
    """A process that removes the folder when this one ends. None where there is no shell, as on Windows."""
    try:
        return subprocess.Popen(
            ["/bin/sh", "-c", _SWEEP, folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError:
        return None
