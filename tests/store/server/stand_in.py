"""A small server on loopback, for the failures that a real one will not produce."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from inspector.support.times import id_of_time, iso_time

START = 1_790_000_000


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: dict
    query: str


class Reply(NamedTuple):
    status: int = 200
    body: object = b""
    headers: dict | None = None
    seconds: float = 0


def state(step, last, values=None):
    def place(at):
        return {"checkpoint_id": id_of_time(START + at), "checkpoint_ns": ""}

    task = {"id": f"task-{step}", "name": "count", "path": ["__pregel_pull", "count"], "result": {"n": step + 1}}
    return {
        "values": values or {"n": step},
        "tasks": [] if step == last else [task],
        "metadata": {"step": step, "source": "loop"},
        "created_at": iso_time(START + step),
        "checkpoint": place(step),
        "parent_checkpoint": place(step - 1) if step else None,
    }


class StandIn:
    """`fault` is asked first about each request, and may give a Reply."""

    def __init__(self):
        self.url, self.requests, self.fault = "", [], lambda request: None
        self.threads, self.histories, self.items = {}, {}, []
        self.largest_page = 1000

    def add(self, thread_id, steps=2, status="idle"):
        updated_at = iso_time(START + 1000 + len(self.threads))
        self.threads[thread_id] = {
            "thread_id": thread_id,
            "created_at": iso_time(START + len(self.threads)),
            "updated_at": updated_at,
            "status": status,
            "metadata": {"graph_id": "counter"},
            "values": {"n": steps},
        }
        self.grow(thread_id, steps)

    def grow(self, thread_id, steps):
        self.histories[thread_id] = [state(step, steps) for step in range(steps, -1, -1)]

    def fail(self, ending, *replies):
        """The next requests whose path ends so get these."""
        left = list(replies)
        self.fault = lambda request: left.pop(0) if left and request.path.endswith(ending) else None

    def asked(self, ending):
        return [request for request in self.requests if request.path.endswith(ending)]

    def reply(self, request):
        self.requests.append(request)
        if reply := self.fault(request):
            return reply
        body, (*_, above, last) = request.body, request.path.split("/")
        offset, limit = body.get("offset", 0), min(body.get("limit", 10), self.largest_page)
        if (above, last) == ("threads", "search"):
            found = [each for each in self.threads.values() if each["thread_id"] in body.get("ids", self.threads)]
            found.sort(
                key=lambda each: each[body.get("sort_by", "created_at")], reverse=body.get("sort_order") != "asc"
            )
            return Reply(body=found[offset : offset + limit])
        if (above, last) == ("threads", "count"):
            return Reply(body=len(self.threads))
        if last == "history" and above in self.histories:
            before = body.get("before", "~")
            before = before if isinstance(before, str) else before["configurable"]["checkpoint_id"]
            return Reply(body=[s for s in self.histories[above] if s["checkpoint"]["checkpoint_id"] < before][:limit])
        if (above, last) == ("items", "search"):
            prefix = ".".join(body["namespace_prefix"])  # as on Postgres
            found = [item for item in self.items if ".".join(item["namespace"]).startswith(prefix)]
            return Reply(body={"items": found[offset : offset + limit]})
        if (above, last) == ("store", "namespaces"):
            return Reply(
                body={"namespaces": sorted({(*i["namespace"][: body["max_depth"]],) for i in self.items})[:limit]}
            )
        if above == "threads" and last in self.threads:
            return Reply(body=self.threads[last])
        return Reply(404, {"detail": "Not Found"})


@contextmanager
def stand_in():
    server = StandIn()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            headers = {name.lower(): value for name, value in self.headers.items()}
            path, _, query = self.path.partition("?")
            reply = server.reply(Request(self.command, path, headers, body, query))
            time.sleep(reply.seconds)
            if not reply.status:
                return  # hangs up
            data = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
            with suppress(OSError):
                self.send_response(reply.status)
                for name, value in {**(reply.headers or {}), "content-length": len(data)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        server.url = f"http://127.0.0.1:{http.server_port}"
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            http.shutdown()
