"""On a recording, the doctor and the status say how a run ended as a fact."""

import asyncio
import operator
import sqlite3
import sys
from contextlib import closing, suppress
from typing import Annotated, TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt
from pydantic import BaseModel, Field

import inspector
from inspector import Inspector
from tests.analysis.doctor.helpers import findings, only
from tests.helpers import on
from tests.recording import random_graphs
from tests.recording.programs import lgi_run, one_node, script

GUESSES = ("most likely", "These fit", "may still")


def no_zero(old, new):
    return 1 / new


class State(TypedDict, total=False):
    n: int
    ratio: Annotated[float, no_zero]
    log: Annotated[list, operator.add]


class Strict(BaseModel):
    n: int = Field(0, ge=0)


def chain(*nodes, state=State):
    named = [(name, node) for name, node in zip("abc", nodes, strict=False)]
    return StateGraph(state).add_sequence(named).add_edge(START, "a")


def one(_):
    return {"n": 1}


def raising(error):
    def node(_):
        raise error

    return node


def invoke(graph, config, **options):
    graph.invoke({"n": 0}, config, **options)


def close_early(graph, config, **options):
    with closing(graph.stream({"n": 0}, config, **options)) as chunks:
        next(chunks)


def time_out(graph, config, **options):
    async def cancel():
        run = asyncio.ensure_future(graph.ainvoke({"n": 0}, config, **options))
        await started.wait()
        run.cancel()
        await run

    global started
    started = asyncio.Event()
    asyncio.run(cancel())


async def hang(_):
    started.set()
    await asyncio.Event().wait()


def clashing(state=State):
    return chain(one, state=state).add_node("other", one).add_edge(START, "other")


ENDINGS = {
    "limit": (lambda: chain(one).add_edge("a", "a"), invoke, "failed", "reached its recursion limit of 5 after step"),
    "clash": (clashing, invoke, "write-conflict", "wrote 'n' after step 0, so LangGraph raised InvalidUpdateError"),
    "inner clash": (
        lambda: chain(clashing(Strict).compile(), state=Strict),
        invoke,
        "failed",
        "InvalidUpdateError: At key 'n'",
    ),
    "invalid": (lambda: chain(lambda _: {"n": -1}, one, state=Strict), invoke, "failed", "task after step 1: Validat"),
    "reducer": (lambda: chain(lambda _: {"ratio": 0}), invoke, "failed", "outside any task after step 0: ZeroDivision"),
    "node": (
        lambda: chain(one, raising(KeyError("k"))),
        invoke,
        "failed",
        "'b' failed after step 1: KeyError",
    ),
    "ctrl+c": (
        lambda: chain(one, raising(KeyboardInterrupt())),
        invoke,
        "unfinished",
        "by Ctrl+C after step 1",
    ),
    "cancel": (lambda: chain(one, hang), time_out, "unfinished", "was cancelled after step 1, while 'b' ran"),
    "closed": (lambda: chain(one, one, one), close_early, "unfinished", "had its stream closed early"),
}


@pytest.mark.parametrize("durability", [None, "sync", "async", "exit"])
@pytest.mark.parametrize("name", ENDINGS)
def test_an_ending_is_a_fact(name, durability, db):
    builder, run, rule, words = ENDINGS[name]
    graph = builder().compile(InMemorySaver() if durability else None)
    with inspector.record(db), suppress(BaseException):
        run(graph, {**on("t"), "recursion_limit": 5}, **({"durability": durability} if durability else {}))
    finding = only(db, rule)
    assert words in finding.message
    assert not any(guess in finding.message for guess in GUESSES)
    assert Inspector(db).doctor("t") == [finding]
    assert [each.status for each in Inspector(db).threads()] == ["unfinished" if rule == "unfinished" else "failed"]


def test_a_run_that_failed_before_its_first_checkpoint(db, lgi):
    with inspector.record(db), pytest.raises(Exception, match="no input"):
        chain(one).compile().invoke(None)
    assert "before its first checkpoint: EmptyInputError" in only(db, "failed").message
    assert lgi("doctor", db, "run-1").status == 1
    lgi("show", db, "run-1").refused("has no checkpoint", "lgi doctor")


def test_what_follows_an_error_has_the_last_word(db, lgi):
    graph = chain(lambda state: {"ratio": state["n"]}, lambda _: {"log": [interrupt("?")]}).compile(InMemorySaver())
    with inspector.record(db):
        with pytest.raises(ZeroDivisionError):
            graph.invoke({"n": 0}, on("t"))
        assert "failed" in lgi("threads", db).out
        graph.invoke({"n": 1}, on("t"))
        assert [each.status for each in Inspector(db).threads()] == ["interrupted"]
        graph.invoke(Command(resume="yes"), on("t"))
    finding = only(db, "failed")
    assert (finding.severity, Inspector(db).threads()[0].status) == ("info", "done")
    assert finding.message.startswith("An earlier run failed outside any task")


def test_a_stream_left_at_a_question_still_waits_for_its_answer(db):
    with inspector.record(db):
        close_early(chain(lambda _: interrupt("?")).compile(InMemorySaver()), on("t"))
    only(db, "interrupted")


@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_run_in_progress_is_no_fault(db, durability):
    seen = []
    graph = one_node(lambda _: seen.append((findings(db), Inspector(db).threads())), InMemorySaver())
    with inspector.record(db):
        for _ in range(2):
            graph.invoke({"value": 1}, on("t"), durability=durability)
    assert [found for found, _ in seen] == [[], []]
    assert seen[1][1][0].status == "unfinished"


def test_a_killed_process_and_an_incomplete_recording(tmp_path, db):
    killing = """
    import os, threading
    from langgraph.checkpoint.memory import InMemorySaver
    inner = StateGraph(State).add_node("die", lambda _: os.kill(os.getpid(), 9)).add_edge(START, "die").compile()
    outer = StateGraph(State).add_node("wait", lambda _: threading.Thread(target=inner.invoke, args=({"n": 1},)).start()
        or threading.Event().wait()).add_edge(START, "wait").compile(InMemorySaver())
    outer.invoke({"n": 1}, {"configurable": {"thread_id": "t"}}, durability="exit")
    """
    lgi_run("--out", db, sys.executable, script(tmp_path, killing))
    said = {each.thread_id: each.message for each in findings(db)}
    assert "cut off after step 0, while 'die' ran. The program was killed by SIGKILL." in said["run-1"]
    assert "before its first checkpoint, while 'wait' ran. The program was killed by SIGKILL." in said["t"]
    with closing(sqlite3.connect(db, isolation_level=None)) as connection:
        connection.execute("UPDATE lgi_recording SET ended_at = NULL, exit_status = NULL")  # lgi was killed too
        assert ["is not running on this machine" in each.message for each in findings(db)] == [True, True]
        connection.execute("UPDATE lgi_recording SET problem = 'the disk is full'")
    assert "the disk is full" in only(db, "incomplete-recording").message


@pytest.mark.filterwarnings("ignore")
def test_no_false_alarm_on_healthy_random_graphs(db):
    """Each thread that has a saver began before the recording."""

    def run_to_its_end(graph, seed, durability):
        given, options = {"log": [f"{seed} {durability}"]}, {"durability": durability} if graph.checkpointer else {}
        for _ in range(40):
            with suppress(ValueError):
                result = graph.invoke(given, on(f"t{seed}"), **options)
                state = graph.checkpointer and graph.get_state(on(f"t{seed}"))
                if not (state and (state.next or state.interrupts)):
                    return "__interrupt__" not in result and not (graph.interrupt_before_nodes and not state)
            if not graph.checkpointer:
                return False
            asked = graph.get_state(on(f"t{seed}")).interrupts
            given = Command(resume={each.id: "yes" for each in asked}) if asked else None
        return False

    graphs = {seed: random_graphs.built(seed, InMemorySaver() if seed % 3 else None)[0] for seed in range(40)}
    edited = {}
    for seed, graph in graphs.items():
        run_to_its_end(graph, seed, None)
        if seed % 6 == 1 and seed % 10 != 9:
            edited[seed] = graph
    with inspector.record(db):
        for seed, graph in edited.items():
            graph.update_state(on(f"t{seed}"), {"notes": ["edited"]}, as_node="n0")
        ways = ("async", "exit")
        healthy = {f"t{seed}" for seed, graph in graphs.items() if run_to_its_end(graph, seed, ways[seed % 2])}
    assert len(healthy) > 25
    alarms = [each for each in findings(db) if healthy & {each.thread_id, *each.other_threads}]
    # A subgraph that shares `log` really does return the whole list, and each node a key that the state lacks.
    assert [each for each in alarms if each.rule != "doubled-list" and each.path != "unknown"] == []
    assert {each.status for each in Inspector(db).threads() if each.thread_id in healthy} == {"done"}
