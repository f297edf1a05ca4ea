"""Paging, following, and each way in which a server fails."""

import gzip
import json
import socket
import time
from contextlib import closing
from email.utils import formatdate

import pytest

from inspector import Inspector, InspectorError
from inspector.api.source import open_source
from inspector.api.threads import ThreadFeed
from inspector.store.server import client
from inspector.support.cancel import Cancelled, cancellable
from tests.store.server.stand_in import Reply, state


def steps(lgi, api, thread="a"):
    return [each["step"] for each in lgi("history", api.url, thread, "--json").json]


def test_listing_pages_fully_and_reads_no_history(api, lgi):
    api.largest_page = 70
    for number in range(300):
        api.add(f"t{number}", 0)
    listed = lgi("threads", api.url, "--json").json
    assert [each["thread_id"] for each in listed] == list(api.threads)[::-1]
    assert {(each["checkpoints"], each["status"], each["graph"]) for each in listed} == {(None, "done", "counter")}
    assert all("values" not in each.body["select"] for each in api.asked("/search"))
    assert "counter · (latest state) n: 2" in lgi("threads", api.url).out
    assert api.asked("/history") == []
    api.requests.clear()
    assert [each["thread_id"] for each in lgi("threads", api.url, "--limit", 2, "--json").json] == ["t299", "t298"]
    assert len(api.requests) == 2


@pytest.mark.parametrize("largest_page", [7, 1000])
def test_history_pages_fully(api, lgi, largest_page):
    api.largest_page = largest_page
    api.grow("a", 120)
    assert steps(lgi, api) == list(range(120, -1, -1))


def test_a_pruned_history_ends_at_an_empty_page(api, lgi):
    api.histories["a"].pop()
    assert steps(lgi, api) == [2, 1]


def test_an_early_empty_page_is_asked_for_again_and_then_reported(api, lgi):
    api.largest_page, empty = 1, [Reply(body=[])]
    api.fault = lambda request: empty.pop() if empty and request.body.get("offset") == 1 else None
    assert len(lgi("threads", api.url, "--json").json) == 2
    api.fault = lambda request: Reply(body=[]) if request.body.get("offset") == 1 else None
    assert "counts 1 thread that it did not list" in lgi("threads", api.url).err


def test_a_server_that_ignores_paging_is_not_asked_for_ever(api, lgi):
    api.grow("a", 100)
    api.fault = lambda request: request.body.pop("before", None) and request.body.pop("offset", None)
    api.largest_page = 10
    result = lgi("history", api.url, "a", "--json")
    assert len(result.json) == 10
    assert "its older steps are left out" in result.err


def test_a_server_with_a_plainer_api(api, lgi):
    def plain(request):
        is_new = request.body.keys() & {"select", "ids"} or isinstance(request.body.get("before"), dict)
        if is_new or request.body.get("limit", 0) > 100:
            return Reply(422, {"detail": [{"msg": "no"}]})
        return Reply(404) if request.path.endswith("/count") else None

    api.fault = plain
    api.grow("a", 150)
    assert "(latest state) n: 2" in lgi("threads", api.url).out
    assert len(steps(lgi, api)) == 151


@pytest.mark.parametrize("reply", [Reply(500), Reply(502), Reply(503), Reply(429), Reply(0)])
def test_a_passing_failure_is_retried(api, lgi, reply):
    api.fail("/history", reply)
    assert steps(lgi, api) == [2, 1, 0]


def test_retry_after_is_obeyed(api, lgi, monkeypatch):
    waits = []
    monkeypatch.setattr(client, "_sleep", waits.append)
    later = formatdate(time.time() + 50, usegmt=True)
    api.fail("/history", Reply(429, headers={"retry-after": 7}), Reply(503, headers={"retry-after": later}))
    assert steps(lgi, api) == [2, 1, 0]
    assert waits == [7, pytest.approx(40, abs=10)]
    api.fail("/history", Reply(429, headers={"retry-after": 3600}))
    lgi("doctor", api.url).refused("429", "Try again in 3,600 s")


@pytest.mark.parametrize("reply", [Reply(seconds=20), Reply(429, headers={"retry-after": 50})])
def test_a_wait_can_be_cancelled(api, reply):
    with closing(open_source(api.url)) as source:
        api.fail("/history", reply)
        until = time.monotonic() + 0.3
        with cancellable(lambda: bool(api.asked("/history")) and time.monotonic() > until), pytest.raises(Cancelled):
            source.thread("a")
        assert len(api.asked("/history")) == 1
        assert source.step("a").record().values == {"n": 2}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(404), "no LangGraph server"),
        (Reply(200, b"<html>Sign in</html>"), "a web page"),
        (Reply(200, {"threads": []}), "something else than LangGraph's JSON"),
        (Reply(200, b"[" * 100_000), "something else than LangGraph's JSON"),
        (Reply(503, b"<html>"), "503 (Service Unavailable)"),
        (Reply(403, b"Forbidden \x1b[2J"), "Send a key with --header"),
        (Reply(0), "broke off"),
    ],
)
def test_a_server_that_cannot_be_opened(api, lgi, reply, words):
    api.fault = lambda _: reply
    result = lgi("threads", api.url)
    result.refused(api.url, words)
    assert "\x1b" not in result.err


def test_a_server_that_is_not_running_or_has_no_tls(api, lgi):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        lgi("threads", f"http://127.0.0.1:{unused.getsockname()[1]}").refused("cannot reach", "is running")
    lgi("threads", api.url.replace("http", "https")).refused("cannot reach")


def test_a_time_out(api, lgi, monkeypatch):
    monkeypatch.setenv("LGI_HTTP_TIMEOUT", "0.2")
    api.fault = lambda _: Reply(seconds=5)
    lgi("threads", api.url).refused("did not answer in 0.2 s", "LGI_HTTP_TIMEOUT")
    monkeypatch.setenv("LGI_HTTP_TIMEOUT", "soon")
    lgi("threads", api.url).refused("not a number of seconds")


def test_a_huge_page_is_asked_for_in_parts(api, lgi, monkeypatch):
    monkeypatch.setattr(client, "LARGEST_ANSWER", 50_000)
    api.histories["a"] = [state(step, 9, {"text": "x" * 20_000}) for step in range(9, -1, -1)]
    assert len(steps(lgi, api)) == 10


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(404, {"detail": "Graph 'counter' not found"}), "It needs the graph 'counter'"),
        (Reply(403), "403"),
        (Reply(500), "500"),
        (Reply(504), "504"),
        (Reply(200, b"nonsense"), "something else than LangGraph's JSON"),
        (Reply(200, gzip.compress(b" " * 200_000), {"content-encoding": "gzip"}), "sent over 100 kB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_bad_thread_costs_only_itself(api, lgi, monkeypatch, tmp_path, reply, words):
    monkeypatch.setattr(client, "LARGEST_ANSWER", 100_000)
    api.fault = lambda request: reply if request.path.endswith("/a/history") else None
    lgi("show", api.url, "a").refused("The thread 'a' cannot be read", words)
    assert len(lgi("threads", api.url, "--json").json) == 2
    for command, *rest in (["doctor"], ["sizes"], ["audit"], ["search", "2"]):
        result = lgi(command, api.url, *rest)
        assert (result.status, result.err.count("lgi: Skipped 1 thread ('a')")) == (0, 1), command
    with Inspector(api.url) as server, pytest.warns(UserWarning, match="Skipped 1 thread"):
        assert [each.thread_id for each in server.sizes().threads] == ["b"]


def test_threads_that_all_stall_end_the_pass(api):
    api.add("c")
    api.add("d")
    api.fault = lambda request: Reply(504) if request.path.endswith("/history") else None
    with Inspector(api.url) as server, pytest.raises(InspectorError, match="504"):
        server.doctor()
    assert api.asked("/d/history") == []


def test_a_bad_state_or_subgraph_costs_only_itself(api, lgi):
    newest, middle, oldest = api.histories["a"]
    newest["values"] = {"cut": "\ud83d", "whole": "\U0001f600 \\ud83d", "large": 2**70}
    middle["tasks"] = "none"
    oldest["tasks"][0]["checkpoint"] = {"checkpoint_ns": "count:1"}
    api.fault = lambda request: Reply(400, {"detail": "No subgraph"}) if "checkpoint" in request.body else None
    result = lgi("show", api.url, "a", "--json")
    assert result.json["values"] == {"cut": "\ufffd", "whole": "\U0001f600 \\ud83d", "large": str(2**70)}
    assert "its subgraph 'count' is left out" in result.err
    assert "is not a state" in lgi("doctor", api.url, "a").out


def test_the_servers_own_error_is_a_finding(api, lgi):
    api.threads["a"] |= {"status": "error", "error": {"error": "TimeoutError", "message": "too slow"}}
    (finding,) = lgi("doctor", api.url, "--json").json
    assert finding["message"] == "The server says that the last run failed, after step 2: TimeoutError: too slow"


def test_following_asks_only_for_new_steps(api):
    api.add("running", 200, status="busy")
    with closing(open_source(api.url)) as source:
        feed = ThreadFeed(source)
        first = feed.look("running")
        assert (first.touched, first.is_complete, api.asked("/history")) == (None, True, [])
        assert source.step("running").record().step == 200
        assert feed.look("running") is None
        api.requests.clear()
        api.grow("running", 202)
        assert feed.look("running").touched == {"running"}
        assert source.step("running").record().step == 202
        assert source.step("running", 200).record().next == ["count"]
        assert [each.body["limit"] for each in api.asked("/history")] == [3]
        api.grow("running", 199)  # rolled back
        del api.threads["a"]
        assert feed.look("running").touched == {"running", "a"}
        assert source.step("running").record().step == 199


def test_a_long_list_comes_newest_first_and_then_whole(api):
    for number in range(200):
        api.add(f"t{number}", 0)
    with closing(open_source(api.url)) as source:
        feed = ThreadFeed(source)
        update = feed.look("a")
        ids = [row.thread_id for row in update.rows]
        assert (ids[0], ids[-1], len(ids), update.is_complete) == ("t199", "a", 51, False)
        while not update.is_complete:
            update = feed.look("a")
        assert len(update.rows) == 202
        assert feed.look("a") is None


def test_every_call_of_the_python_api_sees_the_server_as_it_is(api):
    with Inspector(api.url) as server:
        assert server.value("a", "n") == server.value("a", "n") == 2
        assert len(api.asked("/history")) == 1
        api.add("a", 5)
        api.add("c")
        assert (server.value("a", "n"), len(server.threads())) == (5, 3)


def test_a_conversation_is_kept_once(api):
    said = [{"type": "ai", "content": f"{n:1000}", "additional_kwargs": {}, "response_metadata": {}} for n in range(60)]
    api.histories["a"] = [state(step, 59, {"messages": said[: step + 1]}) for step in range(59, -1, -1)]
    with closing(open_source(api.url)) as source:
        assert source.step("a").record().values["messages"][0]["$type"] == "langchain_core.messages.ai.AIMessage"
        kept = source.database.store._threads._fetched.get("a").history.packer.weight
    assert kept < len(json.dumps(api.histories["a"])) / 10


def test_long_term_memory_is_paged_and_no_ttl_is_extended(api):
    api.items = [{"namespace": ["users", f"ann{'a' * n}"], "key": "k", "value": {"n": n}} for n in range(120)]
    api.items += [{"namespace": ["users", "ann"], "key": f"k{n}", "value": {}} for n in range(250)]
    with closing(open_source(api.url)) as source:
        memory = source.database.store.long_term_memory
        assert [(each.namespace, each.items) for each in memory.children()] == [(("users",), 370)]
        assert [each.items for each in memory.children(("users",))] == [251] + [1] * 119
        assert memory.item(("users", "anna"), "k").value.stored == b'{"n": 1}'
        assert memory.item(("users", "a.b"), "k") is None
        assert {each.body["refresh_ttl"] for each in api.asked("/items/search")} == {False}
        api.fault = lambda _: Reply(403)
        assert source.database.store.long_term_memory is None
        assert "The Store is left out" in source.alert.text
