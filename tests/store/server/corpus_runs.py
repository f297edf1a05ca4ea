"""Running the corpus's scenarios through a real server's own API."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from langgraph.pregel import Pregel
from langgraph.types import Command

from tests.dev_server import write_project
from tests.store.server.served_corpus import GRAPHS

TESTS = Path(__file__).parents[2]


def write_corpus_project(folder):
    write_project(folder)
    for name in ("make_corpus", "more_scenarios"):
        shutil.copy(TESTS / f"corpus/{name}.py", folder)
    (folder / "record.py").write_text("record = None\n")  # the real one needs a package that the server lacks
    shutil.copy(Path(__file__).with_name("served_corpus.py"), folder)
    project = json.loads((folder / "langgraph.json").read_text())
    project["graphs"] |= {name: f"served_corpus:{name}" for name in GRAPHS}
    (folder / "langgraph.json").write_text(json.dumps(project))


def run_scenarios(server, scenarios):
    """Each scenario's thread id. They run side by side, since the server looks for work only twice a second."""
    local = threading.local()

    def place(config):
        checkpoint_id = config["configurable"].get("checkpoint_id")
        return {"checkpoint_id": checkpoint_id} if checkpoint_id else {}

    def invoke(graph, given, config, **options):
        name = local.names.setdefault(id(graph), (f"{local.scenario}_{len(local.names)}", graph))[0]
        if isinstance(given, Command):
            options["command"] = {"resume": given.resume, "update": given.update}
        elif given is not None:
            options["input"] = json.loads(json.dumps(given, default=lambda message: message.model_dump()))
        limit = {"recursion_limit": config.get("recursion_limit", 25)}
        server.run(local.thread, name, config=limit, **place(config), **options)

    def update_state(_graph, config, values, as_node=None):
        body = {"values": json.loads(json.dumps(values, default=lambda message: message.model_dump()))}
        body |= place(config) | ({"as_node": as_node} if as_node else {})
        return {"configurable": server.post(f"/threads/{local.thread}/state", **body)["checkpoint"]}

    def history(_graph, _config):
        states = server.post(f"/threads/{local.thread}/history", limit=1000)
        return [SimpleNamespace(next=tuple(s["next"]), config={"configurable": s["checkpoint"]}) for s in states]

    def run(scenario):
        local.scenario, local.names = scenario.__name__, {}
        local.thread = server.thread(scenario=scenario.__name__)
        scenario(None, {"configurable": {"thread_id": local.thread}})
        return scenario.__name__, local.thread

    remote = patch.multiple(Pregel, invoke=invoke, update_state=update_state, get_state_history=history)
    with remote, ThreadPoolExecutor(10) as pool:
        return dict(pool.map(run, scenarios))
