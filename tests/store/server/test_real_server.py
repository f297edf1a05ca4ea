"""The corpus's scenarios, run by a real `langgraph dev` and read back through its API."""

import json
import re
from contextlib import ExitStack, closing
from typing import NamedTuple

import msgspec
import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langgraph.types import Command

from inspector import Inspector
from inspector.api.selector import selector_of
from inspector.store import listed_items
from inspector.store.opening import open_store
from tests.dev_server import DevServer, dev_server
from tests.helpers import on, saver_at
from tests.memory.items import read_by_langgraph
from tests.releases import needs_current
from tests.store import test_contract as contract
from tests.store.server.corpus_runs import run_scenarios, write_corpus_project
from tests.store.server.served_corpus import GRAPHS, RUNNABLE
from tests.store.server.stand_in import Reply, stand_in
from tests.tui.driver import opened

# It looks for a node after a join in the history, which the server leaves out.
SCENARIOS = {run.__name__: (run, status) for run, status in RUNNABLE if run.__name__ != "deltas_forked"}
READS = re.compile(
    r"GET /threads/[^/]+(/runs)?|POST /threads/(search|count|[^/]+/history)|POST /store/(namespaces|items/search)"
)
SAID = {"messages": [{"role": "user", "content": "Weather in Oslo?"}]}


class Served(NamedTuple):
    # Of a relay that notes each request, and shows each thread under its scenario's name.
    url: str
    server: DevServer
    ids: dict
    folder: object
    stop: object

    def history(self, name, ns=""):
        return self.server.post(f"/threads/{self.ids[name]}/history", limit=1000, checkpoint={"checkpoint_ns": ns})

    def histories(self, name):
        found, due = {}, [""]
        for ns in due:
            states = self.history(name, ns)
            if states and (own := states[0]["checkpoint"]["checkpoint_ns"]) not in found:
                found[own] = states
                due += [
                    task["checkpoint"]["checkpoint_ns"] for s in states for task in s["tasks"] if task["checkpoint"]
                ]
        return found

    def contents(self):
        threads = self.server.post("/threads/search", ids=list(self.ids.values()), limit=1000)
        stored = [self.server.client.get(f"/threads/{each}/storage").text for each in self.ids.values()]
        items = self.server.post("/store/items/search", namespace_prefix=[], limit=1000, refresh_ttl=False)
        return threads, stored, items


def relaying(server, ids):
    def relay(request):
        path = "/".join(ids.get(part, part) for part in request.path.split("/"))
        body = request.body | (
            {"ids": [ids.get(each, each) for each in request.body["ids"]]} if "ids" in request.body else {}
        )
        answer = server.client.request(request.method, f"{path}?{request.query}", json=body)
        text = answer.text
        for name, thread_id in ids.items():
            text = text.replace(thread_id, name)
        return Reply(answer.status_code, text.encode())

    return relay


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    write_corpus_project(folder)
    with ExitStack() as stack:
        server, relay = stack.enter_context(dev_server(folder)), stack.enter_context(stand_in())
        ids = run_scenarios(server, [run for run, _ in SCENARIOS.values()])
        ids |= {name: server.run(server.thread(), name, input=SAID) for name in ("agent", "react", "delegating")}
        server.thread(), server.thread(graph_id="linear")  # these never run
        relay.fault = relaying(server, ids)
        served = Served(relay.url, server, ids, folder, stack.close)
        before = served.contents()

        @stack.callback
        def check_that_nothing_was_written():
            assert served.contents() == before
            assert [each for each in relay.requests if not READS.fullmatch(f"{each.method} {each.path}")] == []

        yield served


@pytest.fixture(scope="module")
def store(served):
    with closing(open_store(served.url)) as store:
        yield store


def untyped(value):
    if isinstance(value, dict):
        return {name: untyped(part) for name, part in value.items() if name != "$type"}
    return list(map(untyped, value)) if isinstance(value, list) else value


def test_threads_have_the_servers_status(served, lgi):
    statuses = {name: status for name, (_, status) in SCENARIOS.items()}
    statuses |= {"recursion_limit": "failed", "agent": "done", "react": "done", "delegating": "done"}
    listed = {each["thread_id"]: each for each in lgi("threads", served.url, "--json").json}
    assert {name: each["status"] for name, each in listed.items()} == statuses
    assert (listed["error"]["graph"], listed["error"]["error"]) == ("error_0", "ValueError: rate limit: try later")
    assert "agent · Weather in Oslo?" in lgi("threads", served.url).out


def test_selectors(served, lgi):
    def chosen(*selectors):
        return {each["thread_id"]: each["next"] for each in lgi("threads", served.url, *selectors, "--json").json}

    assert chosen("--next", "fetch") == chosen("--meta", "scenario=error") == {"error": ["fetch"]}
    assert chosen("--status", "unfinished", "--since", "1h") == {"static_breakpoint": ["act"]}
    assert chosen("--before", "1h") == {}
    with closing(open_store(served.url)) as store:
        (sent,) = store.candidates(selector_of({"scenario": ["error", 7]}))
    assert [row.thread_id for row in sent] == ["error"]
    found = lgi("doctor", served.url, "--status", "failed", "--by", "scenario,node", "--json").json
    assert ("error", "fetch", 1) in [(row["scenario"], row["node"], row["share"]) for row in found]


@pytest.mark.filterwarnings("ignore:Of the thread .delegating")
@needs_current
def test_every_snapshot_is_what_the_server_reports(served):
    compared = 0
    with Inspector(served.url) as server:
        for name in served.ids:
            for ns, states in served.histories(name).items():
                snapshots = msgspec.to_builtins(list(server.history(name, ns=ns, values=True)))
                for state, snapshot in zip(states, snapshots, strict=True):
                    place = (state["checkpoint_id"], state["parent_checkpoint_id"], state["created_at"])
                    assert (snapshot["checkpoint_id"], snapshot["parent_id"], snapshot["created_at"]) == place
                    assert (snapshot["step"], snapshot["source"]) == (
                        state["metadata"]["step"],
                        state["metadata"].get("source"),
                    )
                    assert sorted(snapshot["next"]) == sorted(state["next"])
                    values = untyped(snapshot["values"])
                    assert (values.get("__end__") if name in ("functional", "nested_calls") else values) == state[
                        "values"
                    ]
                    theirs = [(t["name"], t["error"], [i["value"] for i in t["interrupts"]]) for t in state["tasks"]]
                    ours = [(t["name"], t["error"], t["interrupts"]) for t in snapshot["tasks"]]
                    assert sorted(map(repr, ours)) == sorted(map(repr, theirs))
                    assert {t["id"] for t in snapshot["tasks"]} - {None} <= {t["id"] for t in state["tasks"]}
                    compared += 1
    assert compared > 200


@pytest.mark.parametrize(
    ("test", "arguments"),
    [
        (contract.test_what_is_absent_is_no_error, ()),
        (contract.test_partial_reads_agree_with_whole_ones, ()),
        *(
            (test, (thread,))
            for test in (contract.test_scans_agree_with_the_defaults, contract.test_usage_agrees_with_the_defaults)
            for thread in (None, "fan_out")
        ),
    ],
)
def test_the_contract(served, store, test, arguments):
    test(contract.Subject("server", store, None, served.ids), *arguments)


def test_links_and_checkpoints_agree(served, store):
    assert store.thread_ids("f", 10) == ["fails_after_its_answer", "fan_out", "fork", "functional"]
    assert max(store.threads(), key=lambda row: row.newest_id) in store.threads(newest=1)
    assert {"error_then_retry", "fan_out"} < store.threads_with_errors()
    for name in served.ids:
        links, keys = store.links(name), contract.keys_of(store, name)
        read = [(found.key, found.parent_id, found.size, found.body.problem) for found in store.checkpoints(keys)]
        assert read == sorted((key, link.parent_id, link.size, None) for key, link in zip(keys, links, strict=True))


def test_a_compacted_copy_keeps_every_threads_state(served, store, db):
    contract.test_a_compacted_copy_keeps_every_threads_state(contract.Subject("server", store, None, served.ids), db)


def test_sizes_are_labelled_estimates(served, lgi):
    for command in ("sizes", "history", "show"):
        assert "Sizes are estimates" in lgi(command, served.url, "chat").err
    assert "Sizes are estimates" in lgi("audit", served.url).err


def test_the_doctor_finds_what_it_finds_in_a_file(served, lgi, db):
    with saver_at(db) as saver:
        for name, (run, _) in SCENARIOS.items():
            run(saver, on(name) | {"recursion_limit": 25})

    def found(source):
        findings = lgi("doctor", source, "--json").json
        return {(each["rule"], name) for each in findings for name in (each["thread_id"], *each["other_threads"])}

    assert found(served.url) ^ found(db) == {("failed", "recursion_limit"), ("unfinished", "recursion_limit")}


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("history react", "weather()"),
        ("show resumed 2", '"yes"'),
        ("show fan_out", "<not given by the server>"),
        ("diff pipeline 2", "result"),
        ("blame pipeline parsed", "parse"),
        ("search Oslo", "agent"),
        ("calls agent", "weather"),
        ("store users/ada", "Oslo"),
        ("stats fan_out", "worker"),
        ("compare pipeline fork", "parse"),
        pytest.param("graph agent", "tools", marks=needs_current),
    ],
)
def test_a_command(served, lgi, monkeypatch, command, words):
    monkeypatch.chdir(served.folder)
    name, *rest = command.split()
    result = lgi(name, served.url, *rest)
    assert words in result.out, result.err


def test_long_term_memory(store):
    memory = store.long_term_memory
    assert [(each.namespace, each.items) for each in memory.children(("users",))] == [(("users", "ada"), 1)]
    assert json.loads(memory.item(("users", "ada"), "last_city").value.stored) == {"city": "Oslo"}


def test_langgraph_reads_an_export_as_the_server_reports_it(served, lgi, db):
    said = lgi("export", served.url, "--out", db).err
    assert "with 1 item of the Store" in said
    assert "3 threads can be read but not resumed: 'fan_out', 'functional', 'nested_calls'" in said
    assert "'parallel_questions', tasks that had finished will run again" in said
    assert read_by_langgraph(db) == {(("users", "ada"), "last_city"): {"city": "Oslo"}}
    with saver_at(db) as saver:
        for name in SCENARIOS.keys() - {"moved_to_a_delta_channel"}:
            graph = GRAPHS[f"{name}_0"].copy({"checkpointer": saver})
            for state, read in zip(served.history(name), graph.get_state_history(on(name)), strict=True):
                values = json.loads(json.dumps(read.values, default=lambda message: message.model_dump()))
                assert {task.id for task in read.tasks} == {task["id"] for task in state["tasks"]}, name
                assert values == state["values"], name


@pytest.mark.parametrize(
    ("name", "given", "result"),
    [
        ("static_breakpoint", None, {"log": ["plan", "act"]}),
        ("waiting", Command(resume="yes"), {"log": ["draft"], "answer": "yes"}),
        ("asks_twice", Command(resume="b"), {"log": ["a", "b"]}),
        ("nested_subgraphs", Command(resume="yes"), {"answer": "yes"}),
    ],
)
def test_an_export_resumes(served, lgi, db, name, given, result):
    assert "rebuilt from the server's JSON" in lgi("export", served.url, name, "--out", db).err
    with saver_at(db) as saver:
        assert GRAPHS[f"{name}_0"].copy({"checkpointer": saver}).invoke(given, on(name)).items() >= result.items()


def test_an_export_has_real_messages_and_the_sends_of_tools_and_subgraphs(served, lgi, tmp_path):
    for name, graph, due in (("react", "react", "tools"), ("sends_to_subgraphs", "sends_to_subgraphs_0", "inner")):
        lgi("export", served.url, name, "--out", tmp_path / f"{name}.db")
        with saver_at(tmp_path / f"{name}.db") as saver:
            graph = GRAPHS[graph].copy({"checkpointer": saver})
            last, *earlier = graph.get_state_history(on(name))
            again = graph.invoke(None, next(state.config for state in earlier if due in state.next))
        if name == "react":
            assert [type(message) for message in last.values["messages"][:2]] == [HumanMessage, AIMessage]
            assert [m.content for m in again["messages"]] == [m.content for m in last.values["messages"]]
        else:
            assert again == last.values


def test_an_export_says_what_a_resume_lacks(served, lgi, tmp_path):
    for name, words in {
        "fan_out": "not resumed, since the server does not give what the Sends to 'worker' carried",
        "functional": "not resumed, since the server does not give an entrypoint's input",
        "parallel_questions": "'quick' had finished, and will run again",
    }.items():
        assert words in lgi("export", served.url, name, "--out", tmp_path / f"{name}.db").err


@pytest.mark.parametrize("step", [1, 2])
def test_a_replay_restores_a_join(served, monkeypatch, db, step):
    monkeypatch.chdir(served.folder)
    with Inspector(served.url) as server:
        assert server.replay("join", step, out=db).status == "done"
    with Inspector(db) as replayed:
        assert replayed.value("join", "log") == ["left", "right", "right_again", "merge"]


def test_a_replay_answers_inside_a_subgraph_and_goes_offline(served, monkeypatch, tmp_path):
    monkeypatch.chdir(served.folder)
    with Inspector(served.url) as server:
        assert server.replay("nested_subgraphs", resume="yes", out=tmp_path / "a.db").status == "done"
        offline = server.replay("react", 0, offline=True, out=tmp_path / "b.db")
    assert (offline.status, offline.mismatch, offline.calls.reused, offline.calls.live) == ("done", None, 4, 0)


def test_a_graph_that_ran_inside_a_tool_is_found_and_replayed(served, lgi, monkeypatch, db):
    monkeypatch.chdir(served.folder)
    first, *_ = lgi("search", served.url, "Studied Bergen", "--thread", "delegating", "--json").json
    assert (first["ns"].partition(":")[0], first["nodes"]) == ("tools", ["agent"])
    assert "only the fields and nodes that its caller also has" in lgi("history", served.url, "delegating").err
    replay = lgi("replay", served.url, "delegating", 0, "--ns", first["ns"], "--out", db, "--json")
    assert replay.json["status"] == "done"
    said = [message["content"] for message in lgi("show", db, "--path", "messages", "--json").json]
    assert said[-3:] == ["Studied Oslo", "Studied Bergen", "Clear."]


def test_a_tool_that_ran_no_graph_is_asked_about_once(served, lgi):
    with stand_in() as relay:
        relay.fault = relaying(served.server, served.ids)
        assert "left out" not in lgi("history", relay.url, "react").err
        assert sum("checkpoint" in request.body for request in relay.requests) == 1


def test_a_replay_reads_the_servers_store_unless_that_is_too_large(served, lgi, monkeypatch, tmp_path):
    (tmp_path / "peek.py").write_text(
        "from langgraph.config import get_store\n"
        "from langgraph.graph import START, MessagesState, StateGraph\n"
        "def peek(state):\n"
        "    return {'messages': [str([item.value for item in get_store().search(('users',))])]}\n"
        "graph = StateGraph(MessagesState).add_node('model', peek).add_edge(START, 'model').compile()\n"
    )
    for most, seen in ((1, "[{'city': 'Oslo'}]"), (0, "[]")):
        monkeypatch.setattr(listed_items, "MOST_ITEMS", most)
        out = tmp_path / f"{most}.db"
        said = lgi(
            "replay", served.url, "agent", "--graph", f"{tmp_path}/peek.py:graph", "--input", '"?"', "--out", out
        )
        assert lgi("show", out, "agent", "--path", "messages[-1].content", "--json").json == seen
        assert ["none of its items" in said.err, "It has over 0 items" in said.err] == [not most] * 2


def test_a_replay_that_lacks_its_input_is_refused(served, lgi, monkeypatch):
    monkeypatch.chdir(served.folder)
    lgi("replay", served.url, "fan_out").refused("what the Sends to 'worker' carried", "from the step before")
    lgi("replay", served.url, "functional", -1).refused("an entrypoint's input")


def test_a_run_is_compared_with_the_past_only_where_that_is_known(served, lgi, monkeypatch, tmp_path):
    monkeypatch.chdir(served.folder)
    assert lgi("check", served.url, "resumed", "--replay", "--json").json == []
    (finding,) = lgi("check", served.url, "join", "--replay", "--json").json
    assert (finding["rule"], "does not name the node that a join started" in finding["message"]) == ("unchecked", True)
    lgi("test", served.url, "join", "--out", tmp_path / "test_join.py").refused("that a join started after step 2")


async def test_the_tui_follows_a_running_thread(served):
    server = served.server
    thread_id = server.run(server.thread(), "gated", input={"log": []}, interrupt_before=["wait"])
    try:
        server.post(f"/threads/{thread_id}/runs", assistant_id="gated")
        async with opened(server.url, thread_id) as ui:
            await ui.until(lambda: "first" in ui.text("#timeline"))
            assert "sizes are estimates" in ui.text("#header")
            (served.folder / "gate-1").touch()
            await ui.until(lambda: ui.cursor("#timeline").startswith("● 2 wait"))
            assert ui.cursor("#threads").startswith("◐")
            (served.folder / "gate-2").touch()
            await ui.until(lambda: ui.cursor("#threads").startswith("✓") and "3 wait_more" in ui.cursor("#timeline"))
    finally:
        server.client.delete(f"/threads/{thread_id}")


def test_a_thread_that_the_server_cannot_read(served, lgi):
    server = served.server
    thread_id = server.run(server.thread(), "transcript", input=SAID)
    try:
        lgi("history", server.url, thread_id[:-1]).refused("answered 500", "TranscriptChannel")
    finally:
        server.client.delete(f"/threads/{thread_id}")


def test_the_folder_that_it_leaves_has_what_it_reported(served):
    """It stops the server, so it comes last."""
    reported = {name: served.histories(name) for name in served.ids}
    served.stop()
    before = {path: path.read_bytes() for path in (served.folder / ".langgraph_api").iterdir()}
    with Inspector(served.folder) as folder:
        for name, histories in reported.items():
            for ns, states in histories.items():
                snapshots = folder.history(served.ids[name], ns=ns, values=True)
                for state, snapshot in zip(states, snapshots, strict=True):
                    place = state["checkpoint_id"], state["parent_checkpoint_id"], state["metadata"]["step"]
                    assert (snapshot.checkpoint_id, snapshot.parent_id, snapshot.step) == place
                    # The API leaves out a node that a join starts, and makes JSON of objects.
                    assert set(state["next"]) <= set(snapshot.next), name
                    if name not in ("typed_state", "functional", "nested_calls"):
                        assert _filled(untyped(snapshot.values)) == _filled(state["values"]), name
    with closing(open_store(served.folder)) as store:
        subject = contract.Subject("dev folder", store, None, dict.fromkeys(row.thread_id for row in store.threads()))
        contract.test_threads_links_and_checkpoints_agree(subject)
        contract.test_partial_reads_agree_with_whole_ones(subject)
        # Not the whole folder: the server leaves a deleted thread's writes, which the defaults cannot see.
        for name in ("fan_out", "nested_subgraphs"):
            contract.test_scans_agree_with_the_defaults(subject, served.ids[name])
            contract.test_usage_agrees_with_the_defaults(subject, served.ids[name])
    assert {path: path.read_bytes() for path in (served.folder / ".langgraph_api").iterdir()} == before


def _filled(values):
    """The graph gives a reducer's channel its empty value before the first write, and the rows do not."""
    filled = {name: value for name, value in values.items() if value}
    # A DeltaChannel's messages are inferred from writes, in which the API's input is still plain dicts.
    return filled | {"messages": [(each["id"], each["content"]) for each in filled.get("messages", ())]}
