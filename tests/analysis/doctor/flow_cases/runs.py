"""Runs that loop, overlap or change their state in place."""

import threading
import time
import uuid
from functools import reduce
from typing import Annotated

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, add_messages
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from .kit import SYNC, around, case, graph_case, invoke, jumping, routed, wired

# node-loop


def circling(work, router=lambda _: "work"):
    return routed(wired(START, "boss", "work", "boss", boss=lambda _: {"text": "go"}, work=work), "boss", router)


@graph_case("node-loop unfinished", "node-loop failed", words=("'work'", "'messages'"), inside=False)
def loop_that_says_the_same():
    return circling(lambda _: {"messages": [AIMessage("Nothing found.")]})


@case("node-loop failed", words=("subgraph 'team'",))
def loop_in_a_subgraph(saver, config):
    invoke(around(loop_that_says_the_same()).compile(checkpointer=saver), {"n": 0}, config)


@graph_case("node-loop unfinished", "node-loop failed", words=("No round changed",), inside=False)
def node_that_jumps_to_itself():
    return wired(START, "again", again=jumping("again", ["again"], n=0))


@graph_case("node-loop unfinished", "node-loop failed", inside=False, turns=False)
def loop_that_flips_a_flag_and_stamps_the_time():
    def flip(state):
        return {"ok": not state.get("ok"), "items": {"updated_at": time.time()}}

    return circling(flip)


@graph_case("node-loop? unfinished", "node-loop? failed", inside=False, turns=False)
def loop_that_only_talks():
    return circling(lambda state: {"messages": [AIMessage(f"Try {len(state['messages'])}")]})


@case("node-loop", "node-loop failed?")
def loop_on_an_earlier_turn(saver, config):
    graph = circling(lambda _: {"log": ["none"]}, lambda state: END if state["ok"] else "work")
    for ok in (False, True):
        invoke(graph.compile(checkpointer=saver), {"ok": ok}, config)


@case("node-loop unfinished", "node-loop failed", since=(1, 3))
def loop_on_a_delta_channel(saver, config):
    from langgraph.channels.delta import DeltaChannel

    class Deltas(TypedDict):
        messages: Annotated[list, DeltaChannel(lambda old, new: reduce(add_messages, new, old), snapshot_frequency=5)]

    builder = wired(START, "a", "a", "a", schema=Deltas, a=lambda _: {"messages": [AIMessage("Again.")]})
    invoke(builder.compile(checkpointer=saver), {"messages": [HumanMessage("Go.")]}, config)


@graph_case("node-loop unfinished", "node-loop failed", inside=False, turns=False)
def loop_through_a_subgraph_and_sends():
    inner = wired(START, "look", look=lambda _: {"text": "nothing"}).compile()
    return circling(lambda state: inner.invoke(state) and {"log": ["none"]}, lambda _: [Send("work", {"n": 1})])


@graph_case("unfinished", "failed", inside=False, turns=False)
def cursor_that_reaches_the_limit():
    return circling(lambda _: {"items": {"cursor": str(uuid.uuid4())}, "log": ["a page"]})


@graph_case()
def counted_loop():
    return circling(lambda state: {"n": state["n"] + 1}, lambda state: "work" if state["n"] < 8 else END)


@graph_case(turns=False)
def loop_counted_by_its_log():
    return circling(lambda _: {"log": ["tick"]}, lambda state: "work" if len(state["log"]) < 8 else END)


@graph_case("unfinished", "failed", inside=False, turns=False)
def counted_loop_that_reaches_the_limit():
    return circling(lambda state: {"n": state["n"] + 1, "messages": [AIMessage("Working.")]})


@graph_case("unfinished", "failed", given={"items": ["job"] * 50}, inside=False, turns=False)
def queue_that_reaches_the_limit():
    return circling(lambda state: {"items": state["items"][1:]})


@case("interrupted?")
def loop_through_a_person(saver, config):
    graph = circling(lambda _: {"log": [interrupt("more?")]}).compile(checkpointer=saver)
    for given in ({"n": 0}, *[Command(resume="yes")] * 6):
        invoke(graph, given, config)


# overlapping-runs


def at_once(saver, config, outer_ends_last=True, earlier=("hello",), **options):
    """The second run starts while the first one's node is running."""
    started = {"milk": threading.Event(), "eggs": threading.Event()}
    may_end = {"milk": threading.Event(), "eggs": threading.Event()}

    def chat(state):
        if (text := state["messages"][-1].content) in started:
            started[text].set()
            assert may_end[text].wait(30)
        return {"messages": [AIMessage(f"ok, {text}")]}

    graph = wired(START, "chat", chat=chat).compile(checkpointer=saver)

    def say(text):
        invoke(graph, {"messages": [HumanMessage(text)]}, config, **options)

    for text in earlier:
        say(text)
    runs = {text: threading.Thread(target=say, args=[text]) for text in started}
    for text, run in runs.items():
        run.start()
        assert started[text].wait(30)
        time.sleep(0 if SYNC else 0.1)
    for text in ("eggs", "milk") if outer_ends_last else ("milk", "eggs"):
        may_end[text].set()
        runs[text].join()
    say("read it back")


@case("overlapping-runs", words=('"eggs", and one with the input "milk"', "All of the first"))
def run_within_a_run(saver, config):
    at_once(saver, config)


@case("overlapping-runs", words=('"milk", and one with the input "eggs"', "The rest of the first"))
def run_that_outlasts_another(saver, config):
    at_once(saver, config, outer_ends_last=False, earlier=())


@case("overlapping-runs?", "overlapping-runs", since=(0, 6))
def runs_at_once_saved_on_exit(saver, config):
    at_once(saver, config, durability="exit")


@case("overlapping-runs", words=("subgraph 'team'",), since=(0, 6))
def subgraph_with_one_memory_beside_itself(saver, config):
    together = threading.Barrier(2)
    inner = wired(START, "a", a=lambda _: {"n": together.wait(30)}).compile(checkpointer=True)
    builder = wired(team=lambda state, config: inner.invoke(state, config) and {"log": ["done"]})
    builder = routed(builder, START, lambda _: [Send("team", {"n": n}) for n in range(2)], ["team"])
    invoke(builder.compile(checkpointer=saver), {"n": 0}, config)


def with_history(saver, config):
    graph = wired(START, "a", "a", "b").compile(checkpointer=saver)
    for n in range(2):
        invoke(graph, {"n": n}, config)
    return graph, [state.config for state in graph.get_state_history(config)][::-1]


@case()
def forks(saver, config):
    graph, past = with_history(saver, config)
    invoke(graph, {"n": 7}, past[3])
    invoke(graph, {"n": 8}, past[1])
    invoke(graph, None, past[2])
    invoke(graph, None, graph.update_state(past[2], {"n": 9}))


@case()
def forks_at_once(saver, config):
    _, past = with_history(saver, config)
    together = threading.Barrier(2)
    graph = wired(START, "a", "a", "b", a=lambda _: {"n": together.wait(30)}).compile(checkpointer=saver)
    runs = [threading.Thread(target=invoke, args=(graph, {"n": n}, past[3])) for n in range(2)]
    for run in runs:
        run.start()
    for run in runs:
        run.join()


@case()
def old_question_answered_after_a_new_turn(saver, config):
    graph = wired(START, "ask", ask=lambda s: {"text": "no" if s["n"] else interrupt("?")}).compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    waiting = graph.get_state(config).config
    invoke(graph, {"n": 1}, config)
    invoke(graph, Command(resume="yes"), waiting)


# mutated-state


def slowly(change):
    def run(state):
        time.sleep(0 if SYNC else 0.1)  # or the last checkpoint may not have been saved yet
        return change(state)

    return run


@graph_case("mutated-state", words=("items[0] was removed", "'check'"), turns=False)
def router_that_pops():
    builder = wired(START, "fill", "fill", "check", fill=lambda _: {"items": ["one", "two"]})
    return routed(builder, "check", slowly(lambda state: state["items"].pop(0) and END))


@graph_case("mutated-state", words=("items.user.name changed", "'rename'"))
def node_that_sets_a_nested_field():
    rename = slowly(lambda state: state["items"]["user"].update(name="Bo") or {"ok": True})
    return wired(START, "fill", "fill", "rename", fill=lambda _: {"items": {"user": {"name": "Al"}}}, rename=rename)


@graph_case("mutated-state", words=("'messages'",), turns=False)
def node_that_appends_a_message():
    add = slowly(lambda state: state["messages"].append(AIMessage("lost")) or {"ok": True})
    return wired(START, "hi", "hi", "add", hi=lambda _: {"messages": [HumanMessage("hi")]}, add=add)


@case("mutated-state~", "")
def change_in_place_that_is_returned(saver, config):
    def grow(state):
        state["items"].append(len(state["items"]))
        return {"items": state["items"]}

    edges = (START, "a", "a", "wait", "wait", "b", "b", "wait2", "wait2", "c")
    graph = wired(*edges, a=grow, b=grow, c=grow).compile(checkpointer=saver)
    for _ in range(5):
        graph.invoke({"items": []}, config)


@case()
def values_that_are_stored_anew_after_loading(saver, config):
    values = {"set": set("abcdefgh"), "pair": (1, 2), "message": HumanMessage("hi")}
    builder = wired(START, "a", "a", "ask", a=lambda _: {"items": values}, ask=lambda _: {"text": interrupt("?")})
    graph = builder.compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, Command(resume="yes"), config)


@graph_case()
def message_that_gets_its_id_later():
    return wired(
        *(START, "a", "a", "b"),
        a=lambda _: {"items": [AIMessage("draft")]},
        b=slowly(lambda state: {"messages": state["items"]}),
    )
