"""Run each scenario that the installed LangGraph supports; write a database and its expected file.

python make_corpus.py OUT_DIR      (needs langgraph, its SQLite saver and msgspec)
"""

import contextlib
import dataclasses
import datetime
import decimal
import enum
import operator
import pathlib
import sqlite3
import sys
import time
import uuid
from importlib.metadata import version
from typing import Annotated

from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import add_messages
from pydantic import BaseModel
from record import record
from typing_extensions import TypedDict

RELEASE = tuple(int(n) for n in version("langgraph").split(".")[:3])
SCENARIOS = []


def scenario(status, since=(0,)):
    def register(function):
        if since <= RELEASE:
            SCENARIOS.append((function, status))
        return function

    return register


def chain(schema, **nodes):
    builder, previous = StateGraph(schema), START
    for name, node in nodes.items():
        builder.add_node(name, node)
        builder.add_edge(previous, name)
        previous = name
    builder.add_edge(previous, END)
    return builder


def note(word):
    return lambda state: {"log": [word]}


class Log(TypedDict):
    log: Annotated[list, operator.add]
    answer: str


class Chat(TypedDict):
    messages: Annotated[list, add_messages]
    intent: str


class Pipeline(TypedDict):
    raw: str
    parsed: int
    result: int
    output: str


def pipeline_graph(saver):
    return chain(
        Pipeline,
        parse=lambda s: {"parsed": int(s["raw"])},
        process=lambda s: {"result": s["parsed"] * 2},
        format=lambda s: {"output": f"结果={s['result']}"},
    ).compile(checkpointer=saver)


@scenario("done")
def pipeline(saver, config):
    graph = pipeline_graph(saver)
    graph.invoke({"raw": "21"}, config)
    return graph


@scenario("done")
def fork(saver, config):
    graph = pipeline(saver, config)
    before_process = next(s for s in graph.get_state_history(config) if s.next == ("process",))
    graph.invoke(None, graph.update_state(before_process.config, {"parsed": 50}))
    graph.invoke(None, before_process.config)
    return graph


@scenario("done")
def refine_loop(saver, config):
    builder = StateGraph(Log)
    builder.add_node("generate", lambda s: {"answer": "line one\nline two [/INST] \x1b[2J"})
    builder.add_node("review", note("reviewed"))
    builder.add_node("refine", lambda s: {"answer": s["answer"] + "\nmore"})
    builder.add_edge(START, "generate")
    builder.add_edge("generate", "review")
    builder.add_conditional_edges("review", lambda s: "refine" if len(s["log"]) < 3 else END)
    builder.add_edge("refine", "review")
    graph = builder.compile(checkpointer=saver)
    graph.invoke({"log": []}, config)
    return graph


def chat_builder(schema):
    def model(state):
        call = {"name": "weather", "args": {"city": "東京"}, "id": f"call-{len(state['messages'])}"}
        return {"messages": [AIMessage("", tool_calls=[call])], "intent": "weather"}

    def tools(state):
        return {"messages": [ToolMessage("12°C ☔", tool_call_id=state["messages"][-1].tool_calls[0]["id"])]}

    def tidy(state):
        first, last = state["messages"][0], state["messages"][-1]
        if len(state["messages"]) < 5:
            return {"messages": [AIMessage("Take an umbrella.")]}
        edited = ToolMessage("edited", tool_call_id=last.tool_call_id, id=last.id)
        return {"messages": [RemoveMessage(id=first.id), edited]}

    return chain(schema, model=model, tools=tools, tidy=tidy)


@scenario("done")
def chat(saver, config, schema=Chat):
    graph = chat_builder(schema).compile(checkpointer=saver)
    graph.invoke({"messages": [HumanMessage("Weather?")]}, config)
    graph.invoke({"messages": [HumanMessage("And tomorrow?")]}, config)
    return graph


@scenario("unfinished")
def static_breakpoint(saver, config):
    graph = chain(Log, plan=note("plan"), act=note("act")).compile(checkpointer=saver, interrupt_before=["act"])
    graph.invoke({"log": []}, config)
    return graph


@scenario("done")
def join(saver, config):
    builder = StateGraph(Log)
    for name in ("left", "right", "right_again", "merge"):
        builder.add_node(name, note(name))
    builder.add_edge(START, "left")
    builder.add_edge(START, "right")
    builder.add_edge("right", "right_again")
    builder.add_edge(["left", "right_again"], "merge")
    builder.add_edge("merge", END)
    graph = builder.compile(checkpointer=saver)
    graph.invoke({"log": []}, config)
    return graph


def flaky_graph(saver):
    failures = [ValueError("rate limit: try later")]

    def fetch(state):
        if failures:
            raise failures.pop()
        return {"log": ["fetched"]}

    return chain(Log, plan=note("plan"), fetch=fetch).compile(checkpointer=saver)


@scenario("failed", since=(0, 2))
def error(saver, config):
    graph = flaky_graph(saver)
    with contextlib.suppress(ValueError):
        graph.invoke({"log": []}, config)
    return graph


@scenario("done", since=(0, 2))
def error_then_retry(saver, config):
    graph = error(saver, config)
    graph.invoke(None, config)
    return graph


class Pace(enum.Enum):
    SLOW = "leisurely"


@dataclasses.dataclass
class Stop:
    city: str
    nights: int


class Budget(BaseModel):
    amount: int = 0
    currency: str = "JPY"


class Trip(BaseModel):
    destination: str = ""
    budget: Budget = Budget()
    extras: dict = {}


@scenario("done", since=(0, 2, 70))
def typed_state(saver, config):
    extras = {
        "stop": Stop("京都", 2),
        "pace": Pace.SLOW,
        "when": datetime.datetime(2026, 3, 1, 9, 30, tzinfo=datetime.UTC),
        "day": datetime.date(2026, 3, 2),
        "price": decimal.Decimal("19.90"),
        "ref": uuid.UUID(int=7),
        "tags": {"food", "history"},
        "photo": b"\x89PNG\x00\xff",
        "nothing": None,
        "ratio": 0.25,
    }
    graph = chain(
        Trip,
        extract=lambda s: {"destination": "东京", "budget": Budget(amount=5000)},
        enrich=lambda s: {"extras": extras, "budget": Budget(amount=6500)},
    ).compile(checkpointer=saver)
    graph.invoke({"destination": "?"}, config)
    return graph


def approval_builder():
    from langgraph.types import interrupt

    return chain(Log, draft=note("draft"), approve=lambda s: {"answer": interrupt({"question": "Send it?"})})


@scenario("interrupted", since=(0, 2, 70))
def waiting(saver, config):
    graph = approval_builder().compile(checkpointer=saver)
    graph.invoke({"log": []}, config)
    return graph


@scenario("done", since=(0, 2, 70))
def resumed(saver, config):
    from langgraph.types import Command

    graph = waiting(saver, config)
    graph.invoke(Command(resume="yes"), config)
    return graph


@scenario("failed", since=(0, 2, 70))
def fan_out(saver, config):
    from langgraph.types import Send

    def worker(job):
        if job["n"] == 2:
            time.sleep(0.3)
            raise KeyError("no such page")
        return {"log": [f"page {job['n']}"]}

    builder = StateGraph(Log)
    builder.add_node("split", note("split"))
    builder.add_node("worker", worker)
    builder.add_edge(START, "split")
    builder.add_conditional_edges("split", lambda s: [Send("worker", {"n": n}) for n in range(3)])
    graph = builder.compile(checkpointer=saver)
    with contextlib.suppress(KeyError):
        graph.invoke({"log": []}, config)
    return graph


@scenario("interrupted", since=(0, 2, 70))
def nested_subgraphs(saver, config):
    middle = chain(Log, research=note("research"), sign_off=approval_builder().compile()).compile()
    graph = chain(Log, intake=note("intake"), team=middle).compile(checkpointer=saver)
    graph.invoke({"log": []}, config)
    return graph


@scenario("done", since=(0, 2, 70))
def command_goto(saver, config):
    from langgraph.types import Command

    builder = StateGraph(Log)
    builder.add_node("triage", lambda s: Command(update={"answer": "billing"}, goto="billing.desk"))
    builder.add_node("billing.desk", note("refund"))
    builder.add_edge(START, "triage")
    graph = builder.compile(checkpointer=saver)
    graph.invoke({"log": []}, config)
    return graph


@scenario("done", since=(0, 6))
def functional(saver, config):
    from langgraph.func import entrypoint, task

    @task
    def extract(text):
        return Trip(destination=text)

    @entrypoint(checkpointer=saver)
    def planner(text, *, previous=None):
        spent = previous.budget.amount if previous else 0
        return extract(text).result().model_copy(update={"budget": Budget(amount=spent + 100)})

    planner.invoke("东京", config)
    planner.invoke("大阪", config)
    return planner


@scenario("done", since=(0, 6))
def saved_on_exit(saver, config):
    graph = pipeline_graph(saver)
    graph.invoke({"raw": "1"}, config, durability="exit")
    graph.invoke({"raw": "2"}, config, durability="exit")
    return graph


@scenario("done", since=(1, 3))
def delta_chat(saver, config):
    from functools import reduce

    from langgraph.channels.delta import DeltaChannel

    def merge(messages, writes):
        return reduce(add_messages, writes, messages)

    class DeltaChat(TypedDict):
        messages: Annotated[list, DeltaChannel(merge, snapshot_frequency=5)]
        intent: str

    return chat(saver, config, DeltaChat)


@scenario("done", since=(1, 3))
def deep_agent(saver, config):
    from deepagents import create_deep_agent
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel

    class Scripted(GenericFakeChatModel):
        def bind_tools(self, tools, **kwargs):
            return self

    def write(n):
        args = {"file_path": f"/notes/{n}.md", "content": f"note {n}"}
        return AIMessage("", tool_calls=[{"name": "write_file", "args": args, "id": f"call-{n}"}])

    graph = create_deep_agent(Scripted(messages=iter([write(1), write(2), AIMessage("Saved.")])), checkpointer=saver)
    graph.invoke({"messages": [{"role": "user", "content": "Take two notes."}]}, config)
    return graph


def build(path, scenarios, **saver_options):
    path.unlink(missing_ok=True)
    connection = sqlite3.connect(path, check_same_thread=False)
    saver = SqliteSaver(connection, **saver_options)
    runs = {}
    for run, status in scenarios:
        runs[run.__name__] = run(saver, {"configurable": {"thread_id": run.__name__}}), status
    record(path, connection, runs)


if __name__ == "__main__":
    build(pathlib.Path(sys.argv[1], f"langgraph-{version('langgraph')}.sqlite"), SCENARIOS)
