"""Whatever a program holds is stored, or stood in for, and is never touched."""

import dataclasses
import operator
import sqlite3
import threading
from contextlib import closing
from typing import Annotated, TypedDict
from unittest.mock import MagicMock

import pytest
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command
from pydantic import BaseModel, ConfigDict, SecretStr

import inspector
from tests.recording.programs import one_node, rows, state_of, stored_bytes

SECRET = "correct-horse-4471"
SHAPED = "sk-proj-" + "Qx7" * 12


@dataclasses.dataclass
class Job:
    name: str
    lock: object


class Account(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    name: str
    held: object = None


class Touchy:
    def __getattr__(self, name):
        raise SystemExit(f"{name} was asked for")

    def __repr__(self):
        raise SystemExit("repr was called")


def _cycle():
    cycle = [1]
    cycle.append(cycle)
    return cycle


def _nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("make", "stored"),
    [
        (threading.Lock, "<not recorded: _thread.lock>"),
        (lambda: [1, {"a": threading.Lock()}], [1, {"a": "<not recorded: _thread.lock>"}]),
        (lambda: Job("j", threading.Lock()), "'name': 'j', 'lock': '<not recorded: _thread.lock>'"),
        (lambda: Account(name="a", held=threading.Lock()), "'name': 'a', 'held': '<not recorded: _thread.lock>'"),
        (lambda: AIMessage("kept", additional_kwargs={"a": threading.Lock()}), "'content': 'kept'"),
        (lambda: len, "<not recorded: "),
        (lambda: Job, "<not recorded: "),
        (_cycle, "which holds itself"),
        (lambda: _nested(2000), "nested too deep"),
        (lambda: [2**70, 1], "over 64 bits"),
        (lambda: "a\ud800b", "a?b"),
        (lambda: {object(): 1, "b": 2}, "'b': 2"),
    ],
)
def test_what_cannot_be_serialized_costs_only_itself(make, stored, db, capfd):
    value = make()
    with inspector.record(db):
        result = one_node(lambda state: {"value": value, "other": "fine"}).invoke({"other": "first"})
    assert result["value"] is value
    state = state_of(db)
    assert state["other"] == "fine"
    assert state["value"] == stored or stored in str(state["value"])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "wrap", [lambda each: each, lambda each: Job("j", each), lambda each: Account(name="a", held=[each])]
)
def test_no_iterator_is_consumed_and_no_object_is_asked_anything(wrap, db):
    numbers, generated, mock = iter([1, 2]), (n for n in (3, 4)), MagicMock()
    held = wrap([numbers, generated, mock])

    @tool
    def take(thing: object) -> object:
        """Gives it back."""
        return thing

    with inspector.record(db):
        graph = one_node(lambda state: {"other": Touchy(), "value": held})
        graph.invoke({"value": held}, {"configurable": {"held": held}}, context=held)
        one_node(lambda state: {"other": take.invoke({"thing": generated})}).invoke({"value": 1})
    assert ([*numbers, *generated], mock.mock_calls) == ([1, 2, 3, 4], [])
    assert "<not recorded: " in str(state_of(db)["value"])


def test_a_message_that_is_changed_in_place_is_stored_again(db):
    def edit(state):
        state["messages"][0].content = "second"
        state["messages"][1].tool_calls[0]["args"]["n"] = 2
        return {"messages": []}

    calling = AIMessage("", tool_calls=[{"name": "t", "args": {"n": 1}, "id": "c"}])
    with inspector.record(db):
        one_node(edit, state=MessagesState).invoke({"messages": [HumanMessage("first"), calling]})
    seen = [state_of(db, step=step)["messages"] for step in (0, 1)]
    assert [(m[0]["content"], m[1]["tool_calls"][0]["args"]["n"]) for m in seen] == [("first", 1), ("second", 2)]


@dataclasses.dataclass
class Context:
    user: str
    db_password: str
    token: SecretStr


@pytest.mark.parametrize("saver", [None, InMemorySaver()])
def test_secrets_around_a_run_are_masked(saver, db, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "from-the-environment-31")
    monkeypatch.setenv("HARMLESS", "never-stored-either")

    def fail(state):
        raise PermissionError("from-the-" + "environment-31 was refused")

    given = {"thread_id": "t", "mode": "live", "api_key": SECRET, "note": f"use {SHAPED}"}
    given |= {"headers": {"x-any": SECRET}, "args": ["--token", SECRET], "url": f"postgres://ann:{SECRET}@db/app"}
    config = {"configurable": given, "metadata": {"auth_token": SECRET, "user": "ann"}}
    with inspector.record(db), pytest.raises(PermissionError):
        one_node(fail, saver).invoke(
            {"value": SecretStr(SECRET)}, config, context=Context("ann", SECRET, SecretStr(SECRET))
        )
    for secret in (SECRET, SHAPED, "from-the-environment-31", "never-stored-either"):
        assert secret.encode() not in stored_bytes(db), secret
    (run,) = rows(db, "invocations")
    settings = run["settings"]
    assert (settings["config"]["configurable"]["mode"], settings["context"]["user"]) == ("live", "ann")
    withheld = {tuple(each["path"])[-1] for each in settings["withheld"] if each["why"] == "secret"}
    assert withheld >= {"api_key", "note", "x-any", "url", "db_password", "token"}
    assert run["error"]["message"].endswith(" was refused")


def test_what_the_saver_encrypts_is_encrypted(db, monkeypatch):
    key, model = "k" * 32, FakeListChatModel(responses=[f"reply {SECRET}"])
    saver = InMemorySaver(serde=EncryptedSerializer.from_pycryptodome_aes(key=key.encode()))

    def work(state):
        raise ValueError(model.invoke([SystemMessage(f"prompt {SECRET}")]).content)

    with inspector.record(db), pytest.raises(ValueError, match="reply"):
        one_node(work, saver).invoke({"value": SECRET}, {"configurable": {"thread_id": "t"}}, context={"a": SECRET})
    assert SECRET.encode() not in stored_bytes(db)
    monkeypatch.setenv("LANGGRAPH_AES_KEY", key)
    assert state_of(db, "t")["value"] == SECRET
    assert rows(db, "calls")[0]["messages"][0]["content"] == f"prompt {SECRET}"


@pytest.mark.parametrize(
    ("returned", "dropped"),
    [
        ({"value": 1, "valeu": 2}, ["valeu"]),
        (Command(update={"valeu": 2}), ["valeu"]),
        ([Command(update={"a": 1}), Command(update=[("b", 1), ("value", 1)])], ["a", "b"]),
        ({"value": None}, None),
        (None, None),
    ],
)
def test_keys_that_the_schema_dropped(returned, dropped, db):
    with inspector.record(db):
        one_node(lambda state: returned).invoke({"value": 0})
    assert [attempt["dropped_keys"] for attempt in rows(db, "attempts") if attempt["node"] == "work"] == [dropped]


class Counted(TypedDict):
    turns: Annotated[int, operator.add]


def _call_tables_after(turns, window, path):
    """The bytes of a chat's prompts, which are not in its state."""
    model, said = FakeListChatModel(responses=["Yes."]), []

    def talk(state):
        said.append(HumanMessage(f"Message {len(said)}. " * 10))
        model.invoke([SystemMessage(f"It is turn {len(said)}."), *said[-window:]])
        return {"turns": 1}

    builder = StateGraph(Counted).add_node(talk).add_edge(START, "talk")
    builder.add_conditional_edges("talk", lambda state: "talk" if state["turns"] < turns else "__end__")
    with inspector.record(path):
        builder.compile().invoke({"turns": 0}, {"recursion_limit": turns + 2})
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute("SELECT sum(length(value)) FROM lgi_values").fetchone()[0]


@pytest.mark.parametrize("window", [10_000, 30])
def test_the_call_tables_grow_with_what_is_new(window, tmp_path):
    small, large = (_call_tables_after(turns, window, tmp_path / f"{turns}.sqlite") for turns in (40, 400))
    assert large < 12 * small
    last = rows(tmp_path / "40.sqlite", "calls")[-1]["messages"]
    assert [each["content"] for each in last[1:]] == [f"Message {n}. " * 10 for n in range(40)][-window:]
