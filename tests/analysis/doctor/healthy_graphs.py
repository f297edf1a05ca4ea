"""Seeded random graphs with nothing wrong, each run to its end for a few turns."""

import operator
import random
from collections import Counter
from contextlib import suppress
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, StateGraph, add_messages
from langgraph.managed import RemainingSteps
from langgraph.types import Command, RetryPolicy, Send, interrupt

from tests.recording.random_graphs import NOTES
from tests.releases import IS_CURRENT


def by_key(old, new):
    return {**old, **new}


class Shared(TypedDict, total=False):
    facts: Annotated[dict, by_key]
    messages: Annotated[list, add_messages]


class Inner(Shared, total=False):
    scratch: Annotated[list, operator.add]


class State(Shared, total=False):
    log: Annotated[list, operator.add]
    notes: Annotated[list, NOTES]
    topic: str
    left: RemainingSteps


@task
def square(number):
    return number * number


class Maker:
    """Each block has one way in, and gives the node that is its one way out."""

    BLOCKS = (
        *("plain", "plain", "choice", "goto", "goto_both", "join", "diamond", "deferred", "sends", "loop", "subgraph"),
        *("ask", "flaky", "retried", "calls", *["handled"] * IS_CURRENT),
    )

    def __init__(self, chance, depth=0, may_remember=True):
        self.chance, self.depth, self.tries = chance, depth, Counter()
        self.builder = StateGraph((State, Inner, Shared)[depth])
        # A subgraph with a memory of its own may not run beside itself.
        self.may_remember = may_remember

    def graph(self, **options):
        self.builder.add_edge(self.blocks(START, self.chance.randint(1, 3 if self.depth else 5)), END)
        return self.builder.compile(**options)

    def blocks(self, last, number):
        for _ in range(number):
            last = getattr(self, self.chance.choice(self.BLOCKS))(last)
        return last

    def node(self, after=None, work=None, **options):
        name = f"n{len(self.builder.nodes)}"
        kind = self.chance.choice(["facts", "messages", None, *(["log", "notes"], ["scratch"], [])[self.depth]])

        def plain(_):
            self.tries[name] += 1
            said = f"{name} {self.tries[name]}"
            return kind and {
                kind: {name: said} if kind == "facts" else [AIMessage(said) if kind == "messages" else said]
            }

        self.builder.add_node(name, work or plain, **options)
        if after:
            self.builder.add_edge(after, name)
        return name

    def chain(self, last, most=3):
        for _ in range(self.chance.randint(1, most)):
            last = self.node(last)
        return last

    def meeting(self, sources, **options):
        name = self.node(**options)
        for source in sources:
            self.builder.add_edge(source, name)
        return name

    def plain(self, last):
        return self.node(last)

    def choice(self, last):
        firsts = [self.node(), self.node()]
        self.builder.add_conditional_edges(last, lambda _: self.chance.choice(firsts), firsts)
        return self.meeting([self.blocks(firsts[0], 1), firsts[1]])

    def goto(self, last):
        firsts = [self.node(), self.node()]
        self.node(last, lambda _: Command(goto=self.chance.choice(firsts)))
        return self.meeting([self.chain(firsts[0]), firsts[1]])

    def goto_both(self, last):
        firsts = [self.node(), self.node()]
        self.node(last, lambda _: Command(goto=firsts), destinations=tuple(firsts))
        return self.node([self.chain(firsts[0]), firsts[1]])

    def join(self, last):
        return self.node([self.chain(last), self.chain(last), self.chance.choice([self.ask, self.plain])(last)])

    def diamond(self, last):
        return self.meeting([self.node(last) for _ in range(self.chance.randint(2, 3))])

    def deferred(self, last):
        return self.meeting([self.chain(last), self.chain(last)], defer=True)

    def sends(self, last):
        inner = self.depth < 2 and self.chance.random() < 0.3 and Maker(self.chance, self.depth + 1, False)
        worker = self.node(work=inner and inner.graph())
        self.builder.add_conditional_edges(last, lambda _: [Send(worker, {"facts": {"page": n}}) for n in range(2)])
        return self.node(worker)

    def loop(self, last):
        first, rounds = self.node(last), self.chance.randint(2, 4)
        end, after = self.blocks(first, 1), self.node()

        def again(_):
            self.tries[after, "rounds"] += 1
            return first if self.tries[after, "rounds"] % rounds else after

        self.builder.add_conditional_edges(end, again, [first, after])
        return after

    def subgraph(self, last):
        if self.depth == 2:
            return self.node(last)
        memory = self.chance.choice([None, True if self.may_remember else None])
        inner = Maker(self.chance, self.depth + 1, self.may_remember).graph(checkpointer=memory)
        return self.node(last, inner if self.chance.random() < 0.5 else lambda state: inner.invoke(state))

    def ask(self, last):
        return self.node(last, lambda _: {"facts": {"answer": interrupt("go on?")}})

    def failing_once(self, last, **options):
        errors = [ConnectionError("try again")]

        def flaky(_):
            if errors:
                raise errors.pop()

        return self.node(last, flaky, **options)

    def flaky(self, last):
        return self.failing_once(last)

    def retried(self, last):
        return self.failing_once(last, retry_policy=RetryPolicy(initial_interval=0, jitter=False))

    def handled(self, last):
        after = self.node()
        self.builder.add_edge(self.failing_once(last, error_handler=lambda _: Command(goto=after)), after)
        return after

    def calls(self, last):
        return self.node(last, lambda _: {"facts": {"sum": square(2).result() + square(3).result()}})


def to_its_end(graph, given, config, **options):
    for _ in range(500):
        with suppress(ConnectionError):
            graph.invoke(given, config, **options)
        config = {**config, "configurable": {"thread_id": config["configurable"]["thread_id"]}}
        state = graph.get_state(config)
        if not state.tasks:
            return
        given = Command(resume={each.id: "yes" for each in state.interrupts}) if state.interrupts else None
    raise AssertionError("The graph does not end.")


def run(seed, saver):
    chance = random.Random(seed)
    config = {"configurable": {"thread_id": f"seed {seed}"}, "recursion_limit": 1000}
    if seed % 10 == 9:

        @entrypoint(checkpointer=saver)
        def graph(given, *, previous=None):
            return [square(3).result(), interrupt("go on?") if seed % 20 == 9 else None, square(4).result()]
    else:
        graph = Maker(chance).graph(checkpointer=saver, interrupt_after=["n0"] if chance.random() < 0.1 else None)
    durability = chance.choice(["sync", "async", "async", "exit"])
    for turn in range(chance.randint(1, 3)):
        to_its_end(graph, {"messages": [HumanMessage(f"turn {turn}")], "topic": "t"}, config, durability=durability)
    starts = [state.config for state in graph.get_state_history(config) if not state.tasks]
    if chance.random() < 0.3 and seed % 10 != 9:
        to_its_end(graph, {"topic": "a fork"}, {**config, **chance.choice(starts)}, durability=durability)
