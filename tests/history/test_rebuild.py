import random
from functools import reduce
from typing import Annotated, TypedDict

import more_scenarios
import pytest
from langchain_core.messages import AIMessage, RemoveMessage
from langgraph.graph import add_messages
from make_corpus import chain

from inspector import Inspector
from inspector.analysis.diff.values import diff_values
from inspector.codec.plain import to_plain
from tests.helpers import id_of_step, on, saver_at, sql, stored, thread_in, write_scenario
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


def merge(files, writes):
    for write in writes:
        files = {name: text for name, text in (files | write).items() if text is not None}
    return files


def merge_messages(messages, writes):
    return reduce(add_messages, writes, messages)


def write_a_message(rng, held):
    if held and rng.random() < 0.2:
        return [RemoveMessage(rng.choice(held).id)]
    return [AIMessage(str(rng.random()), id=str(rng.randrange(30))) for _ in range(rng.randrange(3))]


RANDOM_WRITES = {
    "value": (list, append, lambda rng, _: rng.choices(range(300), k=rng.randrange(3))),
    "files": (dict, merge, lambda rng, _: {f"/{rng.randrange(30)}": rng.choice([None, "a", "b", "c"])}),
    "messages": (list, merge_messages, write_a_message),
}


@needs_current
@pytest.mark.parametrize("channel", RANDOM_WRITES)
def test_every_step_of_every_branch_and_its_diff_are_langgraphs(db, channel):
    (kind, reducer, write), rng = RANDOM_WRITES[channel], random.Random(3)
    state = TypedDict("State", {channel: Annotated[kind, delta_channel(reducer, snapshot_frequency=7)]})
    nodes = {f"n{n}": lambda held: {channel: write(rng, held[channel])} for n in range(25)}
    with saver_at(db) as saver:
        graph = chain(state, **nodes).compile(checkpointer=saver)
        graph.invoke({}, on("t"))
        for back in (3, 15):
            graph.invoke(None, list(graph.get_state_history(on("t")))[back].config)
        history = list(graph.get_state_history(on("t")))
    expected = {each.config["configurable"]["checkpoint_id"]: stored(each.values[channel]) for each in history}
    thread = thread_in(db)
    for key in rng.sample(thread.oldest_first()[3:], len(history) - 3):
        keys = thread.parent(key), key
        ours, theirs = [thread.state(at).values[channel] for at in keys], [expected[at.checkpoint_id] for at in keys]
        assert plain_changes(*ours) == plain_changes(*theirs)
        assert to_plain(ours[1]) == to_plain(theirs[1])


def plain_changes(before, after):
    return [(each.op, each.path, each.after and to_plain(each.after)) for each in diff_values(before, after, ())]
