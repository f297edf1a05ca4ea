"""The child process. Whatever the user's code does to it, this side only ever sees an error."""

import json
import os
import queue
import shlex
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from inspector.replay.target import Target
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError

Log = Callable[[str], object]
_LONGEST_LOG_LINE = 4000
# Loads the folder `inprocess` as a package of its own, so that lgi need not be installed where it runs.
_BOOTSTRAP = """
import importlib.util as u, sys
if sys.version_info < (3, 10): sys.exit("lgi needs Python 3.10 or later to run a graph")
spec = u.spec_from_file_location("_lgi_inprocess", sys.argv.pop() + "/__init__.py")
sys.modules[spec.name] = package = u.module_from_spec(spec)
spec.loader.exec_module(package)
from _lgi_inprocess.replay.main import main
main()
"""


class Child:
    """Starting one loads the user's code afresh."""

    def __init__(self, target: Target, log: Log) -> None:
        environment = {**target.environment, **os.environ, "PYTHONIOENCODING": "utf-8"}
        # -B: bytecode is judged fresh by whole seconds, which would miss a quick edit of the same length.
        command = [target.python, "-uBc", _BOOTSTRAP, str(Path(__file__).parent.with_name("inprocess"))]
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=pipe,
                cwd=target.folder,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise InspectorError(f"{target.python} cannot be started: {error.strerror}. Check --python.") from None
        self._target = target
        self._replies: queue.Queue[bytes] = queue.Queue()
        self._asking = threading.Lock()
        self._last_logged = ""
        self._is_killed = False
        self._readers = [
            threading.Thread(target=self._read_replies, args=(self._process.stdout,), daemon=True),
            threading.Thread(target=self._read_log, args=(self._process.stderr, log), daemon=True),
        ]
        for reader in self._readers:
            reader.start()
        self.ask(graph=target.spec, paths=target.paths)

    @property
    def is_alive(self) -> bool:
        if self._process.poll() is None:
            return True
        self._kill_group()  # now, before its number can be given to another process
        return False

    def ask(self, patient: bool = False, **request: Any) -> Any:
        """An error or a cancellation ends the process, unless the question is `patient`: then it is seen through."""
        with self._asking:
            try:
                reply = self._exchange(request, patient)
            except BaseException:
                self.end()
                raise
        if "refusal" in reply:
            if not patient:
                self.end()
            cause = one_line(reply["refusal"])
            raise WrongInterpreter(cause, self._target) if reply.get("blames_interpreter") else InspectorError(cause)
        return reply["result"]

    def end(self) -> None:
        """With anything that the user's code started."""
        self._kill_group()
        self._process.wait()
        self._readers[1].join(1)
        with suppress(OSError):
            self._process.stdin.close() if self._process.stdin else None

    def _kill_group(self) -> None:
        if not self._is_killed:
            self._is_killed = True
            with suppress(OSError):
                os.killpg(self._process.pid, signal.SIGKILL) if hasattr(os, "killpg") else self._process.kill()

    def _exchange(self, request: dict[str, Any], patient: bool) -> dict[str, Any]:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):
            self._process.stdin.write(json.dumps(request).encode() + b"\n")
            self._process.stdin.flush()
        while True:
            if not patient:
                stop_if_cancelled()
            try:
                line = self._replies.get(timeout=0.05)
            except queue.Empty:
                if self.is_alive:
                    continue
                line = b""
            if line.startswith(b"{"):
                return dict(json.loads(line))
            if not line:
                code = self._process.wait()
                self._kill_group()
                self._readers[1].join(1)
                how = f"was killed by signal {-code}" if code < 0 else f"exited with status {code}"
                said = f" Its last words: {self._last_logged[:200]}" if self._last_logged else ""
                raise ChildDied(f"The graph's process {how}.{said}")

    def _read_replies(self, stream: IO[bytes]) -> None:
        with stream:
            for line in stream:
                self._replies.put(line)
        self._replies.put(b"")

    def _read_log(self, stream: IO[bytes], log: Log) -> None:
        with stream:
            while line := stream.readline(_LONGEST_LOG_LINE):
                text = line.decode("utf-8", "replace").rstrip("\r\n")
                self._last_logged = text.strip() or self._last_logged
                log(text)


class ChildDied(InspectorError):
    pass


class WrongInterpreter(InspectorError):
    """The interpreter lacks something that the graph, or time travel, needs."""

    def __init__(self, cause: str, target: Target) -> None:
        self.cause = cause
        self.environment = target.other_environment
        if self.environment:
            advice = f"Try the environment found nearby: --python {shlex.quote(self.environment)}"
        else:
            advice = "Install what is missing, or name the project's interpreter with --python."
        super().__init__(f"{cause} {advice}")


def one_line(message: str) -> str:
    """The user's exceptions may span lines, and a notice may not."""
    return " ".join(filter(None, map(str.strip, message.splitlines())))
