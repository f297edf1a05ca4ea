"""Faults in lgi itself, and ways of being ended."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from inspector.api import checks, size_tree
from inspector.tui.widgets import thread_list, timeline_facts
from tests.tui.driver import PATIENCE_SECONDS, opened


def broken(*_):
    secret = "a local " + "variable"
    raise ZeroDivisionError(f"boom {len(secret)}")


@pytest.mark.parametrize(
    ("owner", "name", "keys"),
    [
        (timeline_facts, "step_facts", []),
        (thread_list, "summaries_of", []),
        (checks, "doctor", []),
        (size_tree.SizeBrowser, "read_series", ["S"]),
    ],
)
async def test_a_fault_in_unasked_work_is_shown_once_with_its_traceback(demo, monkeypatch, owner, name, keys):
    monkeypatch.setattr(owner, name, broken)
    async with opened(demo, faults=1) as ui:
        await ui.press(*keys)
        await ui.until(lambda: ui.app.faults.all)
        await ui.press("k", "j")
        assert sum("Press ! for the details" in notice.message for notice in ui.app._notifications) == 1
        await ui.press("exclamation_mark")
        assert "ZeroDivisionError: boom" in ui.text("#text")
        assert "in broken" in ui.text("#text")


class Terminal:
    def __init__(self, process, master):
        self.process, self.master, self.shown = process, master, b""

    def read_until(self, is_done):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done():
            assert time.monotonic() < deadline, self.shown[-2000:]
            self._read()

    def status(self):
        self.read_until(lambda: self.process.poll() is not None)
        while self._read():
            pass
        return self.process.returncode

    def _read(self):
        try:
            chunk = os.read(self.master, 65536) if select.select([self.master], [], [], 0.05)[0] else b""
        except OSError:  # the other end has closed
            chunk = b""
        self.shown += chunk
        return chunk


@contextmanager
def in_a_terminal(db, before=""):
    master, slave = pty.openpty()
    code = f"{before}\nfrom inspector.cli.main import main\nmain()"
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    with subprocess.Popen([sys.executable, "-c", code, db], env=environment, **streams) as process:
        os.close(slave)
        terminal = Terminal(process, master)
        try:
            terminal.read_until(lambda: b"following" in terminal.shown)
            yield terminal
        finally:
            process.kill()
            os.close(master)


def test_a_crash_exits_70_with_a_report_that_holds_no_variable(demo):
    before = (
        "from inspector.tui.controllers.stats import Stats\n"
        "def crash(self):\n"
        "    private = 'stored' + 'text'\n"
        "    raise ZeroDivisionError('boom')\n"
        "Stats.action_stats = crash"
    )
    with in_a_terminal(demo, before) as terminal:
        os.write(terminal.master, b"T")
        assert terminal.status() == 70
        after_the_screen = terminal.shown.rpartition(b"\x1b[?1049l")[2]
        assert b"a fault in lgi itself" in after_the_screen
        assert b"ZeroDivisionError: boom" in after_the_screen
        assert b"storedtext" not in terminal.shown


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal_and_is_obeyed(demo, number):
    with in_a_terminal(demo) as terminal:
        terminal.process.send_signal(number)
        assert terminal.status() == -number
        assert b"\x1b[?1049l" in terminal.shown
        assert b"Traceback" not in terminal.shown


def test_the_sigcont_that_follows_a_signal_does_not_keep_it_alive(demo):
    with in_a_terminal(demo) as terminal:
        terminal.process.send_signal(signal.SIGTERM)
        terminal.process.send_signal(signal.SIGCONT)
        assert terminal.status() == -signal.SIGTERM


def test_it_leaves_when_its_terminal_closes_and_no_signal_comes(demo):
    with in_a_terminal(demo) as terminal, open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), terminal.master)
        assert terminal.process.wait(30) == -signal.SIGHUP
