from typing import Annotated, TypedDict

import more_scenarios
import pytest
from make_corpus import chain

from inspector import Inspector
from tests.helpers import id_of_step, on, saver_at, sql, write_scenario
from tests.releases import delta_channel, needs_current


def write_deltas(path, reducer, kind, writes, frequency):
    class State(TypedDict):
        value: Annotated[kind, delta_channel(reducer, snapshot_frequency=frequency)]

    nodes = {f"n{step}": (lambda _, write=write: {"value": write}) for step, write in enumerate(writes, 1)}
    with saver_at(path) as saver:
        chain(State, **nodes).compile(checkpointer=saver).invoke({}, on("t"))
    return Inspector(path)


def append(value, writes):
    return [*value, *(item for write in writes for item in write)]


def test_an_inference_is_labelled_and_checked_against_the_next_snapshot(db):
    inspector = write_deltas(db, append, list, [[1], [2], [3], [4]], frequency=3)
    assert inspector.show("t", 2).values == {"value": [1, 2]}
    assert "confirms" in inspector.show("t", 2).inferred["value"]
    assert inspector.show("t", 3).inferred is None
    assert "no later stored value" in inspector.show("t", 4).inferred["value"]
    assert "inferred" in inspector.diff("t", 4).inferred["value"]


@pytest.mark.parametrize(
    ("reducer", "kind", "writes", "expected"),
    [
        (lambda _, writes: writes[-1], list, [[1], [2], [3], [4], [5]], ([2], [5])),
        (lambda v, w: list(dict.fromkeys(append(v, w))), list, [[1], [1, 2], [2], [3], [3, 4]], ([1, 2], [1, 2, 3, 4])),
        (
            lambda value, writes: {k: v for k, v in (value | writes[0]).items() if v is not None},
            dict,
            [{"a": 1}, {"a": None, "b": 2}, {"c": 3}, {"d": 4}, {"b": None}],
            ({"b": 2}, {"c": 3, "d": 4}),
        ),
    ],
)
def test_the_snapshot_picks_among_the_usual_reducers(db, reducer, kind, writes, expected):
    inspector = write_deltas(db, reducer, kind, writes, frequency=3)
    assert (inspector.value("t", "value", 2), inspector.value("t", "value", 5)) == expected


def test_an_unusual_reducer_is_reported_as_contradicted(db):
    inspector = write_deltas(db, lambda value, writes: append(value, writes)[::-1], list, [[1], [2], [3]], frequency=3)
    assert "probably wrong" in inspector.show("t", 2).inferred["value"]


def test_pruned_ancestors_are_reported(db):
    write_deltas(db, append, list, [[1], [2], [3]], frequency=100)
    sql(db, "DELETE FROM checkpoints WHERE checkpoint_id <= ?", id_of_step(db, 1))
    head = Inspector(db).show("t")
    assert head.values == {"value": [3]}
    assert "lost" in head.inferred["value"]


@needs_current
def test_pairs_and_strings_become_messages(db):
    with saver_at(db) as saver:
        inputs = {"messages": [("user", "a pair")]}, {"messages": "text"}
        more_scenarios.run(more_scenarios.delta_graph(1000), saver, on("t"), *inputs)
    said = [(message["type"], message["content"]) for message in Inspector(db).value("t", "messages")]
    assert said == [("human", "a pair"), ("ai", "reply 1"), ("human", "text"), ("ai", "reply 3")]


def test_a_commands_update_is_credited_to_the_input(db):
    inspector = Inspector(write_scenario(db, more_scenarios.resumed_with_an_update))
    credits = {change.path: change.nodes for change in inspector.diff("t", 1).changes}
    assert credits == {"log[0]": ["draft"], "log[1]": ["input"], "answer": ["input"]}
    assert inspector.show("t", 2).changed == []
