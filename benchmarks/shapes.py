"""Writes one thread, `t`, of a given shape and size with the real LangGraph.

    python -m benchmarks.shapes SHAPE N OUT

Every shape keeps its data in the channel `x`, and has the word "needle" in it.
"""

import operator
import random
import sqlite3
import sys
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Annotated, TypedDict

from langchain_core.messages import AIMessage, HumanMessage
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send, interrupt

CONFIG = {"configurable": {"thread_id": "t"}, "recursion_limit": 10**6, "max_concurrency": 4}
# Of a shape in which the value is large, and not the thread.
FEW_STEPS = 5


class Writer:
    def __init__(self, saver, n):
        self.saver, self.n, self.rng = saver, n, random.Random(1)
        self.words = ["".join(self.rng.choices("abcdefghijklmnop", k=self.rng.randint(2, 8))) for _ in range(3000)]

    def sentence(self, length=8):
        return " ".join(self.rng.choices(self.words, k=length))

    def loop(self, kind, first, write, steps=FEW_STEPS, others=None):
        """One node gives `write(x, i)` to `x` at each step. `others` are text channels, of which it changes one."""
        others = others or {}

        def node(state):
            other = {f"c{state['i']}": "z"} if others else {}
            return {"x": write(state["x"], state["i"]), "i": state["i"] + 1, **other}

        graph = state_graph(x=kind, **dict.fromkeys(others, str)).add_node("a", node).add_edge(START, "a")
        graph.add_conditional_edges("a", lambda state: END if state["i"] >= steps else "a")
        compiled = graph.compile(checkpointer=self.saver)
        compiled.invoke({"i": 0, "x": first, **others}, CONFIG, durability="sync")
        return compiled

    def fan_out(self, write, kind=Annotated[list, operator.add]):
        graph = state_graph(x=kind).add_node("w", lambda state: {"x": write(state["i"])})
        graph.add_conditional_edges(START, lambda _: [Send("w", {"i": i}) for i in range(self.n)])
        graph.compile(checkpointer=self.saver).invoke({"i": 0}, CONFIG, durability="sync")

    def edited_text(self, parts, between):
        def edit(text, step):
            parts = text.split(between)
            for place in self.rng.sample(range(len(parts)), max(1, self.n // 50)):
                parts[place] = f"needle {step} {place}"
            return between.join(parts)

        self.loop(str, between.join(parts), edit)

    def shuffled(self, items):
        self.loop(list, items, lambda x, _: self.rng.sample(x, len(x)))

    def window(self, first, new):
        """A tenth leaves at the front at each step, and as many join at the end."""
        tenth = self.n // 10
        self.loop(list, first, lambda x, step: x[tenth:] + [new(step, k) for k in range(tenth)])

    def forked(self, fork):
        graph = self.loop(str, "", lambda _, i: needle(i), 3)
        at = list(graph.get_state_history(CONFIG))[2].config
        for k in range(self.n):
            at = fork(graph, at, k)


def state_graph(**channels):
    return StateGraph(TypedDict("State", {"i": int, **channels}))


def needle(i):
    return f"needle {i}"


def subgraph(wrap):
    graph = state_graph(x=object).add_node("in", lambda state: {"x": wrap(needle(state["i"]))})
    compiled = graph.add_edge(START, "in").compile()
    return lambda i: compiled.invoke({"i": i})["x"]


def appended(items, writes):
    return items + [item for write in writes for item in write]


def merged(files, writes):
    return files | {name: text for write in writes for name, text in write.items()}


def turn(i):
    return (AIMessage if i % 2 else HumanMessage)(needle(i), id=f"m{i}")


def run_a_fork(graph, at, k):
    graph.invoke(None, {**CONFIG, **graph.update_state(at, {"x": f"fork {k}"})}, durability="sync")
    return at


def regenerate(graph, at, k):
    graph.update_state(at, {"x": f"dead {k}"})
    return graph.update_state(at, {"x": f"live {k}"})


def subgraphs(w):
    inner = subgraph(str)
    w.loop(str, "", lambda _, i: inner(i), w.n)


def rescored(w):
    def rescore(records, _):
        return sorted(({**record, "s": w.rng.random()} for record in records), key=operator.itemgetter("s"))

    w.loop(list, [{"t": needle(k), "s": 0.0} for k in range(w.n)], rescore)


def repetitive_text(w):
    lines = ["{", "}", "  ok,", "  null,", "", *w.words[:100]]
    w.edited_text(w.rng.choices(lines, k=w.n), "\n")


def sentences(w, between):
    w.edited_text([w.sentence() for _ in range(w.n)], between)


DELTA_LIST, DELTA_DICT = Annotated[list, DeltaChannel(appended)], Annotated[dict, DeltaChannel(merged)]
SHAPES = {
    # N steps.
    "long": lambda w: w.loop(str, "", lambda _, i: needle(i), w.n),
    "delta": lambda w: w.loop(DELTA_LIST, [], lambda _, i: [needle(i)], w.n),
    "deltamsg": lambda w: w.loop(DELTA_LIST, [], lambda _, i: [turn(i)], w.n),
    "deltadict": lambda w: w.loop(DELTA_DICT, {}, lambda _, i: {f"/f{i}.md": needle(i)}, w.n),
    "subs": subgraphs,
    # N branches.
    "forks": lambda w: w.forked(run_a_fork),
    "forkchain": lambda w: w.forked(regenerate),
    # N tasks in one step.
    "send": lambda w: w.fan_out(lambda i: [needle(i)]),
    "sendsub": lambda w: w.fan_out(subgraph(lambda text: [text])),
    "sendfail": lambda w: w.fan_out(lambda i: [interrupt(needle(i))]),
    "senddict": lambda w: w.fan_out(lambda i: {f"k{i}": needle(i)}, Annotated[dict, operator.or_]),
    "sendmsg": lambda w: w.fan_out(lambda i: [AIMessage(needle(i), id=str(i))]),
    # N channels, keys, lines, sentences or items.
    "chans": lambda w: w.loop(str, "", lambda _, i: needle(i), 10, {f"c{k}": w.sentence(5) for k in range(w.n)}),
    "dict": lambda w: w.loop(
        dict, {f"k{k}": f"value {k}" for k in range(w.n)}, lambda x, i: {**x, f"k{w.n // 2 + i}": needle(i)}
    ),
    "text": partial(sentences, between="\n"),
    "oneline": partial(sentences, between=". "),
    "reptext": repetitive_text,
    "shuffle": lambda w: w.shuffled([needle(k) for k in range(w.n)]),
    "shuffleid": lambda w: w.shuffled([{"id": f"d{k}", "t": needle(k)} for k in range(w.n)]),
    "rescore": rescored,
    "trim": lambda w: w.window([f"item {k}" for k in range(w.n)], lambda step, k: f"needle {step} {k}"),
    "ints": lambda w: w.window([w.rng.randrange(10) for _ in range(w.n)], lambda *_: w.rng.randrange(10)),
}


def write_shape(shape, n, path):
    unfinished = Path(f"{path}.partial")
    unfinished.unlink(missing_ok=True)
    with closing(sqlite3.connect(unfinished, check_same_thread=False)) as connection:
        connection.execute("PRAGMA synchronous = OFF")
        SHAPES[shape](Writer(SqliteSaver(connection), n))
    unfinished.rename(path)
    return path


if __name__ == "__main__":
    write_shape(sys.argv[1], int(sys.argv[2]), sys.argv[3])
