"""`lgi debug --listen`, with a client of the Debug Adapter Protocol on loopback."""

import json
import re
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.recording.programs import LGI
from tests.replay.debugging.conftest import PROGRAM
from tests.replay.debugging.terminal import PATIENCE_SECONDS, until_gone

LINES = PROGRAM.read_text().splitlines()


class Editor:
    def __init__(self, connection):
        self._stream, self._sent, self._unread = connection.makefile("rwb"), 0, []

    def attach(self, *breakpoint_lines):
        self.ask("initialize", adapterID="debugpy", pathFormat="path", linesStartAt1=True, columnsStartAt1=True)
        self._send("attach", {"justMyCode": True})
        self.event("initialized")
        self.ask("setBreakpoints", source={"path": str(PROGRAM)}, breakpoints=[{"line": n} for n in breakpoint_lines])
        self.ask("configurationDone")

    def stopped(self):
        """The line that it has stopped on."""
        self.thread = self.event("stopped")["threadId"]
        self._frame = self.ask("stackTrace", threadId=self.thread)["stackFrames"][0]
        assert Path(self._frame["source"]["path"]) == PROGRAM
        return LINES[self._frame["line"] - 1].strip()

    def value(self, expression):
        return self.ask("evaluate", expression=expression, frameId=self._frame["id"], context="watch")["result"]

    def ask(self, command, **arguments):
        number = self._send(command, arguments)
        response = self._take(lambda message: message.get("request_seq") == number)
        assert response["success"], response
        return response.get("body")

    def event(self, name):
        return self._take(lambda message: message.get("event") == name).get("body")

    def _send(self, command, arguments):
        self._sent += 1
        body = json.dumps({"seq": self._sent, "type": "request", "command": command, "arguments": arguments}).encode()
        self._stream.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._stream.flush()
        return self._sent

    def _take(self, is_wanted):
        while not (found := next(filter(is_wanted, self._unread), None)):
            length = int(self._stream.readline().split(b":")[1])
            self._stream.readline()
            self._unread.append(json.loads(self._stream.read(length)))
        self._unread.remove(found)
        return found


@contextmanager
def listening(project, thread, *more):
    words = [*LGI, *map(str, project.words("debug", thread, *more, "--listen", "0"))]
    with subprocess.Popen(words, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as lgi:
        try:
            said = next(filter(None, (re.search(rb"attach to 127\.0\.0\.1:(\d+)", row) for row in lgi.stderr)))
            yield lgi, int(said[1])
        finally:
            lgi.kill()


@contextmanager
def attached(project, thread, *more, breakpoints=()):
    with (
        listening(project, thread, *more) as (lgi, port),
        socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS) as connection,
    ):
        editor = Editor(connection)
        editor.attach(*breakpoints)
        yield lgi, editor


def ending(lgi):
    said = lgi.communicate(timeout=PATIENCE_SECONDS)[1].decode()
    assert lgi.returncode == 0, said
    return said.splitlines()[-1]


@pytest.mark.parametrize(
    ("words", "first_line", "expression", "value"),
    [
        (["loop", 3], 'total = state["n"] + 1', "state['n']", "4"),
        (["waiting", 1], 'before = state["n"]', "state['n']", "1"),
        (["nested", "--node", "work[1]"], 'item = job["item"]', "job['item']", "'b'"),
        (["fanned", "--node", "work[2]", "--async"], 'item = job["item"]', "job['item']", "'c'"),
    ],
    ids=["plain", "async", "send in a subgraph", "sync node of an async run"],
)
def test_it_stops_on_the_first_line(project, words, first_line, expression, value):
    with attached(project, *words) as (lgi, editor):
        assert (editor.stopped(), editor.value(expression)) == (first_line, value)
        editor.ask("next", threadId=editor.thread)
        assert editor.stopped() == next(
            LINES[n + 1].strip() for n, row in enumerate(LINES) if row.strip() == first_line
        )
        editor.ask("continue", threadId=editor.thread)
        assert ending(lgi) == "lgi: The run finished."


def test_the_editors_breakpoints_and_the_programs_and_leaving(project):
    line = LINES.index('    return {"n": before + 1}', LINES.index("def pause(state):")) + 1
    with attached(project, "pausing", 1, breakpoints=[line - 2]) as (lgi, editor):
        for expected in ('before = state["n"]', "if not IS_WRITING:", 'return {"n": before + 1}'):
            assert editor.stopped() == expected
            editor.ask("continue", threadId=editor.thread)
        assert editor.stopped() == 'return {"n": state["n"] + 1}'
        editor.ask("disconnect")
        assert ending(lgi) == "lgi: The run finished."


def test_killing_lgi_ends_a_paused_run(project):
    with attached(project, "loop") as (lgi, editor):
        editor.stopped()
        child = int(editor.value("os.getpid()"))
        lgi.kill()
        until_gone(child)


@pytest.mark.skipif(not Path("/proc/net/tcp").exists(), reason="needs Linux's list of sockets")
def test_it_listens_on_loopback_only_and_frees_the_port(project):
    def addresses():
        rows = [row.split() for row in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        return [row[1] for row in rows if row[1].endswith(f":{port:04X}") and row[3] == "0A"]

    with listening(project, "loop") as (lgi, port):
        assert addresses() == [f"0100007F:{port:04X}"]
        lgi.terminate()
        deadline = time.monotonic() + PATIENCE_SECONDS
        while addresses():
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_port_that_is_taken(project, lgi):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        lgi(*project.words("debug", "loop", "--listen", f"localhost:{port}")).refused(f"Port {port}", "Choose another")


def test_a_python_without_debugpy(old_project, lgi):
    refused = lgi(*old_project.words("debug", "loop", "--listen", 0))
    refused.refused("--listen needs debugpy", f"--python {old_project.python}", "debugpy\n")
