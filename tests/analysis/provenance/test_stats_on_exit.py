"""Under durability="exit" no write is stored, and the replies are only in the state."""

from itertools import count

import pytest
from langchain_core.messages import AIMessage
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt
from make_corpus import chain

import inspector
from inspector import Inspector
from tests.helpers import on, saver_at

USAGE = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
NUMBERS = count()
HELLO = {"messages": [("user", "hi")]}


def reply(_, **more):
    return {"messages": [AIMessage(f"reply {next(NUMBERS)}", usage_metadata=USAGE, **more)]}


def ask(state):
    interrupt("?")
    return reply(state)


def run(db, inputs, durabilities=("exit",) * 9, **nodes):
    with saver_at(db) as saver:
        graph = chain(MessagesState, **nodes).compile(checkpointer=saver)
        for given, durability in zip(inputs, durabilities, strict=False):
            graph.invoke(given, on("t"), durability=durability)
    return db


def tokens(db, thread="t"):
    return {row.node: (row.input_tokens, row.output_tokens) for row in Inspector(db).stats(thread) if row.input_tokens}


@pytest.mark.parametrize("durabilities", [("exit", "exit"), ("sync", "exit"), ("exit", "sync")])
def test_each_reply_is_counted_once(db, durabilities):
    assert tokens(run(db, [HELLO, HELLO], durabilities, model=reply)) == {"model": (200, 20)}


def test_a_reply_is_not_charged_to_one_of_several_nodes_by_guess(db, lgi):
    run(db, [HELLO], draft=reply, review=lambda state: reply(state, name="review"))
    assert tokens(db) == {"?": (100, 10), "review": (100, 10)}
    assert "does not say which node made each" in " ".join(lgi("stats", db, "t").out.split())


def test_a_resumed_step_has_no_writes_either(db):
    assert tokens(run(db, [HELLO, Command(resume=1)], model=reply, ask=ask)) == {"model": (100, 10), "ask": (100, 10)}


def test_a_reply_that_was_given_to_an_earlier_run_is_not_counted(db):
    given = {"messages": [AIMessage("from elsewhere", usage_metadata=USAGE)]}
    assert tokens(run(db, [given, HELLO], ("sync", "exit"), model=reply)) == {"model": (200, 20)}


def test_a_recording_with_no_model_call_has_them_too(db, tmp_path):
    with inspector.record(tmp_path / "run.sqlite"):
        run(db, [HELLO, HELLO], model=reply)
    assert tokens(tmp_path / "run.sqlite") == {"model": (200, 20)}
