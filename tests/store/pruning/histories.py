"""Random histories, written by LangGraph itself, and what LangGraph makes of them afterwards."""

import operator
import random
from contextlib import suppress
from typing import Annotated, TypedDict

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send, StateSnapshot, interrupt

from tests.helpers import on
from tests.releases import IS_CURRENT, delta_channel

MOVES = ("note", "note", "profile", "ask", "team", "nested", "remember", "fan", "flaky")
# Whether `flaky` nodes raise.
trouble = {"on": False}


def _extended(old, writes):
    return [*(old or []), *(item for write in writes for item in write)]


def _delta(frequency):
    return delta_channel(_extended, snapshot_frequency=frequency) if IS_CURRENT else operator.add


class Team(TypedDict, total=False):
    brief: dict
    answers: Annotated[list, operator.add]


class Memory(TypedDict, total=False):
    visits: Annotated[list, _delta(3)]
    verdict: str


def _chain(state, **nodes):
    builder = StateGraph(state)
    for before, (name, node) in zip([START, *nodes], nodes.items(), strict=False):
        builder.add_node(name, node).add_edge(before, name)
    return builder


def _team():
    return _chain(
        Team,
        draft=lambda _: {"brief": {"topic": "refund"}},
        review=lambda state: {"answers": [interrupt("ok?"), state["brief"]["topic"]]},
    ).compile()


def graph_on(saver, has_deltas=True):
    class State(TypedDict, total=False):
        moves: list
        log: Annotated[list, operator.add]
        # Seldom written, so on Postgres many checkpoints share its blob.
        profile: dict
        notes: Annotated[list, _delta(4) if has_deltas else operator.add]
        files: Annotated[list, _delta(7) if has_deltas else operator.add]

    team = _team()
    outer = _chain(Team, inner=lambda _: {"answers": _TEAM.invoke({})["answers"]}).compile()
    memory = _chain(
        Memory,
        visit=lambda state: {"visits": [len(state.get("visits") or [])]},
        judge=lambda state: {"verdict": interrupt("again?") if len(state["visits"]) % 3 == 2 else "fine"},
    ).compile(checkpointer=True)

    def worker(number):
        if trouble["on"] and number == 1:
            raise ValueError("down")
        return {"log": [f"worker {number}"], "files": [number]}

    def flaky(_):
        if trouble["on"]:
            raise ValueError("down")
        return {"log": ["flaky"]}

    def route(state):
        move = state["moves"][0] if state["moves"] else END
        return [Send("worker", number) for number in range(3)] if move == "fan" else move

    nodes = {
        "note": lambda state: {"notes": [len(state.get("notes") or [])], "log": ["note"]},
        "profile": lambda state: {"profile": {"seen": len(state["log"]), "name": "Ann"}},
        "ask": lambda state: {"log": [interrupt("first?"), interrupt("second?"), str(state.get("profile"))]},
        "team": lambda _: {"log": team.invoke({})["answers"]},
        "nested": lambda _: {"log": outer.invoke({})["answers"]},
        "remember": lambda _: {"log": [memory.invoke({"verdict": ""})["visits"]]},
        "worker": worker,
        "flaky": flaky,
    }
    builder = StateGraph(State).add_node("advance", lambda state: {"moves": state["moves"][1:]})
    for name, node in nodes.items():
        builder.add_node(name, node).add_edge(name, "advance")
    for source in (START, "advance"):
        builder.add_conditional_edges(source, route, [*nodes, END])
    return builder.compile(checkpointer=saver)


_TEAM = _team()


def _answers(graph, config, answer):
    waiting = graph.get_state(config).interrupts
    return Command(resume={each.id: answer for each in waiting}) if waiting else None


def write_history(saver, thread_id, seed):
    """Turns, answers, failures, retries, edits, forks and runs that hit the limit, in each durability."""
    chance = random.Random(seed)
    graph, config = graph_on(saver, has_deltas=seed % 3 > 0), on(thread_id)
    config["metadata"] = {"seed": seed, "tenant": "even" if seed % 2 == 0 else "odd"}
    graph.invoke({"moves": ["profile", "note"], "log": []}, config)
    for turn in range(chance.randint(1, 5)):
        trouble["on"], roll = chance.random() < 0.4, chance.random()
        options = {"durability": chance.choice(["async", "async", "sync", "exit"])}
        limited = {**config, "recursion_limit": chance.choice([3, 100, 100, 100])}
        with suppress(ValueError, GraphRecursionError):
            if graph.get_state(config).next and roll < 0.6:
                graph.invoke(_answers(graph, config, f"answer {turn}"), limited, **options)
            elif roll > 0.9:
                graph.update_state(config, {"log": ["edited"], "notes": ["edited"]}, as_node="note")
            elif roll > 0.8:
                earlier = list(graph.get_state_history(config))
                graph.invoke(None, {**limited, **chance.choice(earlier).config}, **options)
            else:
                graph.invoke({"moves": chance.choices(MOVES, k=chance.randint(1, 4))}, limited, **options)
    trouble["on"] = False


def _seen(state):
    tasks = [(task.id, task.name, task.result, str(task.error), task.interrupts) for task in state.tasks]
    subgraphs = [_seen(task.state) for task in state.tasks if isinstance(task.state, StateSnapshot)]
    return state.values, state.next, state.config, state.metadata, tasks, subgraphs


def states(saver, seeds):
    """All that `get_state` says of each thread, its subgraphs too."""
    graphs = [graph_on(saver, has_deltas) for has_deltas in (False, True)]
    return {seed: _seen(graphs[seed % 3 > 0].get_state(on(f"t{seed}"), subgraphs=True)) for seed in seeds}


def carried_on(saver, seeds):
    """Each thread's values once it has run to its end, and again after one more turn."""
    graphs, values = [graph_on(saver, has_deltas) for has_deltas in (False, True)], {}
    for seed in seeds:
        graph, config = graphs[seed % 3 > 0], on(f"t{seed}")
        for turn, given in enumerate([None, {"moves": ["remember", "note"]}]):
            result = graph.invoke(given or _answers(graph, config, "yes"), config)
            while "__interrupt__" in result:
                result = graph.invoke(_answers(graph, config, "yes"), config)
            values[seed, turn] = graph.get_state(config).values
    return values
