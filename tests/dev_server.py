"""A real `langgraph dev` on loopback, from the environment that `make servers` installs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

PROGRAMS = Path(__file__).parents[1] / ".venv/projects/server/bin"
GRAPHS = ("agent", "nested", "failing", "linear", "fanout", "delta", "typed", "pickled", "transcript")
_QUIET = {"LANGSMITH_TRACING": "false", "LANGGRAPH_CLI_NO_ANALYTICS": "1", "LANGGRAPH_NO_VERSION_CHECK": "true"}
_PATIENCE_SECONDS = 300


class DevServer:
    def __init__(self, client):
        self.client, self.url = client, str(client.base_url).rstrip("/")

    def post(self, path, **body):
        return self.client.post(path, json=body).raise_for_status().json()

    def thread(self, **metadata):
        return self.post("/threads", metadata=metadata)["thread_id"]

    def run(self, thread_id, graph, **body):
        self.post(f"/threads/{thread_id}/runs/wait", assistant_id=graph, **body)
        return thread_id


def write_project(folder):
    shutil.copy(Path(__file__).with_name("served_graphs.py"), folder / "graphs.py")
    graphs = {name: f"./graphs.py:{name}" for name in GRAPHS}
    (folder / "langgraph.json").write_text(json.dumps({"dependencies": ["."], "graphs": graphs}))


@contextmanager
def dev_server(folder):
    """For the project in that folder. It is stopped cleanly, which makes it save."""
    if not (PROGRAMS / "langgraph").exists():
        assert not os.environ.get("LGI_TESTS_NEED_SERVERS"), "`make servers` did not install langgraph dev"
        pytest.skip("needs `langgraph dev`, which `make servers` installs")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [PROGRAMS / "langgraph", "dev", "--no-browser", "--no-reload", "--host", "127.0.0.1", "--port", str(port)]
    command += ["--allow-blocking", "--n-jobs-per-worker", "10"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("LANG", "PYTHONPATH"))}
    with open(folder / "server.log", "ab") as log:
        process = subprocess.Popen(command, cwd=folder, env=environment | _QUIET, stdout=log, stderr=log)
    try:
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=_PATIENCE_SECONDS, trust_env=False) as client:
            deadline = time.monotonic() + _PATIENCE_SECONDS
            while not _is_up(client):
                assert process.poll() is None, (folder / "server.log").read_text()
                assert time.monotonic() < deadline, "langgraph dev did not start"
                time.sleep(0.2)
            yield DevServer(client)
    finally:
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(60)
        process.kill()
        process.wait()


def _is_up(client):
    with suppress(httpx.TransportError):
        return client.get("/ok").is_success
    return False
