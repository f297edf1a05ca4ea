"""`doctor --by` and `--recovered`."""

from contextlib import suppress

import pytest
from langgraph.graph import START, StateGraph
from langgraph.types import RetryPolicy

import inspector
from inspector import Inspector
from tests.customers import Order, Shop, write_shop
from tests.helpers import HOSTILE, has_controls, on, saver_at
from tests.releases import needs_current


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    with saver_at(path) as saver:
        write_shop(saver)
    return path


def figures(rows, *keys, rule="failed"):
    chosen = (row for row in rows if row["rule"] == rule)
    return [(row["message"].split(": ")[1], *map(row.get, keys), row["threads"], row["of_threads"]) for row in chosen]


def test_an_error_that_is_new_since_a_release(shop, lgi):
    found = lgi("doctor", shop, "--by", "release", "--json")
    assert (found.status, figures(found.json, "release")) == (
        1,
        [("KeyError", "v2", 2, 4), ("TimeoutError", "v1", 1, 3)],
    )
    new = found.json[0]
    assert (new["first_seen"][:16], new["last_seen"][:16]) == ("2026-03-02T12:00", "2026-03-03T09:00")
    assert (new["share"], new["count"], new["thread_id"]) == (0.5, 2, "gus")
    text = lgi("doctor", shop, "--by", "release").out
    assert "2 times in 2 of 8 threads (25%)" in text
    assert "2 of 4   50%" in text


def test_by_several_keys_among_selected_threads(shop):
    with Inspector(shop) as db:
        rows = db.patterns(["node", "tenant"], since="2026-03-02T00:00Z")
        assert figures(rows, "node", "tenant") == [
            ("KeyError", "charge", "acme", 1, 1),
            ("KeyError", "charge", "zeta", 1, 3),
        ]
        assert [row["node"] for row in rows if row["rule"] == "interrupted"] == ["approve"]
        days = [(row["day"], row["first_seen"]) for row in db.patterns("day") if "KeyError" in row["message"]]
        assert (len(days), days) == (2, sorted(days))
        assert figures(db.patterns("user_id"), "user_id")[-1] in [
            ("TimeoutError", each, 1, 2) for each in (4711, "4711")
        ]
        assert figures(db.patterns("vip"), "vip")[0] == ("KeyError", None, 2, 6)


def test_a_recovered_error_counts_under_the_release_that_raised_it(shop, lgi):
    assert "recovered" not in lgi("doctor", shop).out
    assert lgi("doctor", shop, "eve", "--recovered").status == 0
    rows = lgi("doctor", shop, "--recovered", "--by", "release", "--json").json
    assert figures(rows, "release", rule="recovered") == [("TimeoutError", "v1", 1, 4)]


def test_a_key_is_checked_first(shop, lgi):
    lgi("doctor", shop, "--by", "tennant").refused("Did you mean 'tenant'")
    lgi("doctor", shop, "--by", "rule").refused("meta.rule")
    lgi("doctor", shop, "--by", ",").refused("node, day or a metadata key")


def test_each_turn_that_failed_counts_and_stored_text_stays_text(db, lgi):
    with saver_at(db) as saver:
        run = Shop(saver).run
        for day, release in ((1, HOSTILE), (2, "v2"), (3, "v2")):
            run("t", f"2026-03-0{day}T12:00", f"order {day}", TimeoutError("slow"), release=release)
    rows = lgi("doctor", db, "--by", "release", "--json").json
    assert [(row["release"], row["count"], row["share"]) for row in rows] == [("v2", 2, 1), (HOSTILE, 1, 1)]
    assert not has_controls(lgi("doctor", db, "--by", "release").out)


def recovered(db, thread=None):
    with Inspector(db) as opened:
        return [each for each in opened.doctor(thread, recovered=True) if each.rule == "recovered"]


def flaky(failures, **options):
    left = [failures]

    def call(state):
        left[0] -= 1
        if left[0] >= 0:
            raise ConnectionError("reset")
        return {"paid": True}

    return StateGraph(Order).add_node("call", call, **options).add_edge(START, "call")


def play(graph, thread, *inputs):
    for given in inputs:
        with suppress(ConnectionError):
            graph.invoke(given, on(thread))


def test_only_what_a_retry_got_past_is_recovered(db):
    tea, jam = {"text": "tea"}, {"text": "jam"}
    with saver_at(db) as saver:
        for thread, failures, inputs in (
            ("resumed", 1, (tea, None)),
            ("sent again", 2, (tea, tea, tea)),
            ("still failing", 3, (tea, None, tea)),
            ("given up", 2, (tea, tea, jam)),
        ):
            play(flaky(failures).compile(checkpointer=saver), thread, *inputs)
        outer = StateGraph(Order).add_node("team", flaky(1).compile()).add_edge(START, "team")
        play(outer.compile(checkpointer=saver), "inside", tea, None)
    assert recovered(db, "still failing") == recovered(db, "given up") == []
    assert "ConnectionError: reset. The step was run again" in recovered(db, "resumed")[0].message
    (again,), (inside,) = recovered(db, "sent again"), recovered(db, "inside")
    assert "The same input was given again, and got past it. It has failed this way 2 times" in again.message
    assert inside.ns.startswith("team:")


@needs_current
def test_a_recording_has_the_tries_of_a_retry_policy(db):
    policy = RetryPolicy(initial_interval=0.001, jitter=False)
    with inspector.record(db):
        play(flaky(2, retry_policy=policy).compile(), "lucky", {"text": "tea"})
        play(flaky(9, retry_policy=policy).compile(), "unlucky", {"text": "tea"})
    (found,) = recovered(db)
    assert "ConnectionError: reset. A later try went through. It has failed this way 2 times" in found.message
    assert found.other_threads == []
