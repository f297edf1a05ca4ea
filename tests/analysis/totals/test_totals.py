import itertools
import shutil
import time
from datetime import date

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from make_corpus import chain

from inspector import Inspector
from inspector.analysis.totals.groups import Group
from tests.fleet import KEY, cost_of
from tests.helpers import HOSTILE, has_controls, on, saver_at, sql


@pytest.fixture(autouse=True)
def no_configuration(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by(lgi, path, key, *more):
    return {row[key]: row for row in lgi("stats", path, "--by", key, "--json", *more).json}


@pytest.mark.parametrize(("key", "place"), [("thread", 0), ("model", 2)])
def test_each_reply_is_counted_once_at_its_price(fleet, lgi, key, place):
    rows = by(lgi, fleet.path, key)
    assert rows.keys() == {reply[place] for reply in fleet.replies}
    for name, row in rows.items():
        replies = [reply for reply in fleet.replies if reply[place] == name]
        tokens = [sum(reply[column] for reply in replies) for column in (3, 4, 5)]
        assert [row["input_tokens"], row["cache_read_tokens"], row["output_tokens"]] == tokens
        assert row["cost"] == (None if name in ("own", "acme-1") else pytest.approx(cost_of(replies)))


@pytest.mark.parametrize("keys", ["node", "tool", "day", "tenant", "user_id", "Model, tenant", "day,node,tool"])
def test_any_grouping_adds_up_to_the_whole(fleet, lgi, keys):
    rows = lgi("stats", fleet.path, "--by", keys, "--json").json
    assert sum(row["input_tokens"] for row in rows) == sum(reply[3] for reply in fleet.replies)
    priced = [reply for reply in fleet.replies if reply[2] != "acme-1"]
    assert sum(row["known_cost"] for row in rows) == pytest.approx(cost_of(priced))
    assert list(rows[0])[: keys.count(",") + 1] == keys.lower().replace(" ", "").split(",")


def test_runs_and_failures_are_of_what_the_key_names(fleet, lgi):
    def counts(key):
        return {
            name: (row["runs"], row["failures"], row["timed_runs"]) for name, row in by(lgi, fleet.path, key).items()
        }

    threads = {"plain": (2, 0, 2), "nested": (2, 0, 2), "forked": (2, 0, 1), "approved": (2, 0, 0)}
    threads |= {"failed": (1, 1, 0), "missing": (1, 0, 1), "on-exit": (1, 0, 0), "own": (1, 0, 1)}
    assert counts("thread") == threads
    assert counts("tool") == {"lookup": (6, 1, 4), None: (0, 0, 0)}
    nodes = counts("node")
    assert (nodes["tools"], nodes["team"], nodes["team|expert"]) == ((7, 1, 4), (2, 0, 2), (2, 0, 2))
    assert set(by(lgi, fleet.path, "user_id")) == {3, 5, 6, 7, 8}
    assert set(by(lgi, fleet.path, "day")) <= {date.fromtimestamp(time.time() - ago).isoformat() for ago in (0, 7200)}


def test_selectors_a_thread_and_the_python_api(fleet, lgi):
    (whole,) = lgi("stats", fleet.path, "--meta", "tenant=acme", "--json").json
    assert (whole["threads"], whole["runs"]) == (3, 6)
    assert by(lgi, fleet.path, "model", "nest").keys() == {"gpt-4o", "gpt-4o-mini"}
    with Inspector(fleet.path) as db:
        assert db.stats(meta={"tenant": "acme"}) == [whole]
        with pytest.warns(UserWarning, match="No price is known for 1 call to 'acme-1'"):
            assert db.stats(by=["model"]) == lgi("stats", fleet.path, "--by", "model", "--json").json
    assert "No thread has tenant=nobody" in lgi("stats", fleet.path, "--meta", "tenant=nobody").err


def test_text_has_bars_and_says_what_is_estimated(fleet, lgi, tmp_path):
    out = lgi("stats", fleet.path, "--by", "tenant").out
    assert "█" in out
    assert "Cost is an estimate" in out
    assert " ? " in next(row for row in out.splitlines() if row.startswith("initech"))
    assert "+" in next(row for row in out.splitlines() if row.startswith("total"))
    (tmp_path / "own.toml").write_text('[tool.lgi.prices]\n"acme-*" = { input = 1, output = 0 }')
    row = by(lgi, fleet.path, "tenant", "--config", "own.toml")["initech"]
    assert row["cost"] == pytest.approx(row["input_tokens"] / 1e6)
    assert KEY not in lgi("stats", fleet.path, "--by", "api_key").out


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--by", "tenat"], "Did you mean 'tenant'"),
        (["--by", "modle"], "Did you mean 'model'"),
        (["--by", "step"], "describes one checkpoint"),
        (["--by", " , "], "no key"),
        (["plain", "--status", "failed"], "one or the other"),
    ],
)
def test_a_wrong_key_is_named(fleet, lgi, arguments, said):
    lgi("stats", fleet.path, *arguments).refused(said)


def test_a_reply_with_no_tokens_is_not_free_and_names_stay_text(db, lgi):
    replies = {"streamed": AIMessage("a", response_metadata={"model_name": "gpt-4o"}), "canned": AIMessage("b")}
    with saver_at(db) as saver:
        nodes = {name: lambda _, reply=reply: {"messages": [reply]} for name, reply in replies.items()}
        config = on("t") | {"metadata": {"model": HOSTILE, "cost": "centre 4"}}
        chain(MessagesState, **nodes).compile(checkpointer=saver).invoke({"messages": ["hi"]}, config)
    assert [row["cost"] for row in by(lgi, db, "node").values()] == [None, None]
    result = lgi("stats", db, "--by", "meta.model,cost")
    assert "stream_usage=True" in result.out
    assert "centre 4" in result.out
    assert "centre 4" in lgi("stats", db, "--by", "metadata.cost").out
    assert not has_controls(result.out)


def test_a_damaged_row_costs_only_itself(fleet, db, lgi):
    shutil.copyfile(fleet.path, db)
    last = "SELECT max(rowid) FROM writes WHERE thread_id = 'plain' AND channel = 'messages'"
    sql(db, f"UPDATE writes SET value = substr(value, 1, 50) WHERE rowid = ({last})")
    result = lgi("stats", db, "--by", "thread", "--json")
    kept = [reply[3] for reply in fleet.replies if reply[0] == "plain"][:-1]
    assert next(row for row in result.json if row["thread"] == "plain")["input_tokens"] == sum(kept)
    assert "Skipped 1 write row of the thread 'plain'" in result.err


def test_a_recording_is_measured(demo, recorded_demo, lgi):
    for key in ("node", "tool", "thread"):
        plain, recorded = (by(lgi, path, key) for path in (demo, recorded_demo))
        for name in plain.keys() - {"?", "team|worker"}:
            figures = ("runs", "failures", "input_tokens", "output_tokens")
            assert [plain[name][each] for each in figures] == [recorded[name][each] for each in figures], name
        assert all(row["timed_runs"] == row["runs"] for row in recorded.values())


@pytest.mark.parametrize("saves_forks", [True, False])
def test_a_step_that_is_run_again_is_paid_for_again(db, lgi, saves_forks):
    numbers = itertools.count()

    def reply(_):
        usage = {"input_tokens": 10 ** (number := next(numbers)), "output_tokens": 0, "total_tokens": 0}
        return {"messages": [AIMessage("same", id=str(number), usage_metadata=usage)]}

    with saver_at(db) as saver:
        graph = chain(MessagesState, first=reply, second=reply).compile(checkpointer=saver)
        graph.invoke({"messages": ["hi"]}, on("t"))
        graph.invoke(None, next(each.config for each in graph.get_state_history(on("t")) if each.next == ("first",)))
    forks = "SELECT checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE CAST(metadata AS TEXT) LIKE '%\"fork\"%'"
    for fork, parent in [] if saves_forks else sql(db, forks):  # as LangGraph 0.6 leaves it
        sql(db, "DELETE FROM writes WHERE checkpoint_id = ?", fork)
        sql(db, "DELETE FROM checkpoints WHERE checkpoint_id = ?", fork)
        sql(db, "UPDATE checkpoints SET parent_checkpoint_id = ? WHERE parent_checkpoint_id = ?", parent, fork)
        earlier = "json_set(CAST(metadata AS TEXT), '$.step', json_extract(CAST(metadata AS TEXT), '$.step') - 1)"
        sql(db, f"UPDATE checkpoints SET metadata = CAST({earlier} AS BLOB) WHERE checkpoint_id > ?", fork)
    rows = by(lgi, db, "node")
    assert {node: (row["runs"], row["input_tokens"]) for node, row in rows.items()} == {
        "first": (2, 101),
        "second": (2, 1010),
    }
    assert by(lgi, db, "thread")["t"]["runs"] == 2


def test_percentiles():
    group = Group()
    group.seconds.extend(range(100, 0, -1))
    assert group.percentiles() == (50.5, 95)
