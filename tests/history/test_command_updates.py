"""A Command's update, against what `get_state_history` shows with the real reducer."""

import operator
from typing import Annotated, TypedDict

import pytest
from langgraph.graph import add_messages
from langgraph.types import Command, interrupt
from make_corpus import chain

from inspector import Inspector
from tests.helpers import on, saver_at
from tests.releases import delta_channel, needs_current

ADDING = {
    "list": (Annotated[list, operator.add], lambda n: [f"item {n}"]),
    "text": (Annotated[str, operator.add], lambda n: "abcd"[n]),
    "number": (Annotated[int, operator.add], lambda n: 10**n),
    "dict": (Annotated[dict, operator.or_], lambda n: {f"k{n}": n}),
    "plain messages": (Annotated[list, operator.add], lambda n: [{"role": "user", "content": f"said {n}"}]),
}
CHANNELS = {**ADDING, **{f"replaced {name}": (kind.__origin__, make) for name, (kind, make) in ADDING.items()}}


def updated(db, kind, make, *, is_written_before, then):
    """The update is `make(2)`. `then` is `waits`, or whether the node that goes on `writes` the channel too."""

    def ask(_):
        interrupt("?")
        return {"x": make(3)} if then == "writes" else {}

    first = {"x": make(1)} if is_written_before else {}
    builder = chain(TypedDict("State", {"x": kind}), first=lambda _: first, ask=ask)
    with saver_at(db) as saver:
        graph = builder.compile(checkpointer=saver)
        graph.invoke({"x": make(0)}, on("t"))
        graph.invoke(Command(update={"x": make(2)}, resume=None if then == "waits" else 1), on("t"))
        expected = next(each.values["x"] for each in graph.get_state_history(on("t")) if each.metadata["step"] == 1)
    return Inspector(db).show("t", 1), expected


@pytest.mark.parametrize("name", CHANNELS)
def test_earlier_steps_show_the_reducer_of_a_run_that_still_waits(db, name):
    shown, expected = updated(db, *CHANNELS[name], is_written_before=True, then="waits")
    assert shown.values["x"] == expected
    assert "other steps show the channel doing so" in shown.inferred["x"]


@pytest.mark.parametrize("then", ["writes", pytest.param("passes", marks=needs_current)])
@pytest.mark.parametrize("name", CHANNELS)
def test_the_next_step_shows_it_once_the_run_has_gone_on(db, name, then):
    shown, expected = updated(db, *CHANNELS[name], is_written_before=False, then=then)
    assert shown.values["x"] == expected
    assert "confirms" in shown.inferred["x"]


def test_with_nothing_to_go_by_it_is_unchecked(db):
    shown, _ = updated(db, *CHANNELS["text"], is_written_before=False, then="waits")
    assert "no later stored value" in shown.inferred["x"]


@pytest.mark.parametrize("then", ["waits", "writes"])
def test_an_unusual_reducer_is_not_passed_off_as_a_usual_one(db, then):
    shown, _ = updated(db, Annotated[str, lambda old, new: f"{new}/{old}"], str, is_written_before=True, then=then)
    assert "probably wrong" in shown.inferred["x"]


@needs_current
def test_an_unusual_reducer_is_exact_if_no_node_wrote_after_it(db):
    shown, expected = updated(
        db, Annotated[int, lambda old, new: old * 10 + new], lambda n: n, is_written_before=True, then="passes"
    )
    assert shown.values["x"] == expected == 12


def test_messages_merge(db):
    kind = Annotated[list, add_messages]
    shown, _ = updated(db, kind, lambda n: [("user", f"said {n}")], is_written_before=True, then="waits")
    assert [message["content"] for message in shown.values["x"]] == ["said 0", "said 1", "said 2"]


@needs_current
@pytest.mark.parametrize("then", ["waits", "writes"])
@pytest.mark.parametrize("frequency", [2, 3, 100])
def test_a_delta_channel_keeps_its_own_reducer(db, frequency, then):
    kind = Annotated[list, delta_channel(lambda old, new: sum(new, old), snapshot_frequency=frequency)]
    shown, expected = updated(db, kind, lambda n: [n], is_written_before=True, then=then)
    assert shown.values["x"] == expected == [0, 1, 2]


@pytest.mark.parametrize("name", ["list", "text"])
def test_a_run_saved_on_exit_shows_it_by_how_the_later_value_begins(db, name):
    kind, make = CHANNELS[name]
    builder = chain(TypedDict("State", {"x": kind}), ask=lambda _: {"x": make(interrupt("?"))})
    with saver_at(db) as saver:
        graph = builder.compile(checkpointer=saver)
        for given in ({"x": make(0)}, Command(update={"x": make(1)}), Command(resume=2)):
            graph.invoke(given, on("t"), durability="exit")
        expected = [each.values for each in graph.get_state_history(on("t"))]
    assert [each.values for each in Inspector(db).history("t", values=True)] == expected
