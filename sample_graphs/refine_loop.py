"""Generate, critique, refine until the critic is content; then a fork that edits one critique."""

from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from sample_graphs.common import Graph, Saver, on_thread

# What the critic objects to, and what it asks for in its place.
FAULTS = {"very good": "pocket-sized", "a long time": "nine days"}


class Copy(TypedDict, total=False):
    product: str
    draft: str
    critique: dict[str, str]
    revisions: int


def generate(state: Copy) -> Copy:
    lines = [f"Meet our very good {state['product']}.", "It folds flat.", "One charge lasts a long time."]
    return {"draft": "\n".join(lines), "revisions": 0}


def critique(state: Copy) -> Copy:
    fault = next((phrase for phrase in FAULTS if phrase in state["draft"]), None)
    return {"critique": {"replace": fault, "with": FAULTS[fault]} if fault else {}}


def refine(state: Copy) -> Copy:
    draft = state["draft"].replace(state["critique"]["replace"], state["critique"]["with"])
    return {"draft": draft, "revisions": state["revisions"] + 1}


def build(checkpointer: Saver = None) -> Graph:
    builder = StateGraph(Copy).add_node(generate).add_node(critique).add_node(refine)
    builder.add_edge(START, "generate").add_edge("generate", "critique").add_edge("refine", "critique")
    builder.add_conditional_edges("critique", lambda state: "refine" if state["critique"] else END, ["refine", END])
    return builder.compile(checkpointer)


def run(checkpointer: Saver) -> None:
    graph, config = build(checkpointer), on_thread("refine-loop")
    graph.invoke({"product": "camping lantern"}, config)
    last_critique = next(state for state in graph.get_state_history(config) if state.next == ("refine",))
    edit = {"critique": {"replace": "a long time", "with": "the whole trek"}}
    graph.invoke(None, graph.update_state(last_critique.config, edit, as_node="critique"))
