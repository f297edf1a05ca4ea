"""Replaying a thread offline from each of its checkpoints, in one process."""

from contextlib import closing

from inspector.api.replay import OfflineRequest, PreparedReplay, ReplayRequest, SharedChild
from inspector.api.source import open_source
from inspector.codec.plain import to_plain
from inspector.replay.trail import trail_to


def state_at(history, key):
    """A message that a node makes gets a new id each time."""
    state = {name: to_plain(value) for name, value in history.channels(key).items()}
    said = [(m["type"], m["content"], m.get("tool_calls"), m.get("tool_call_id")) for m in state.get("messages", ())]
    return said, state.get("log"), state.get("mark")


def end_of_turn(history, key):
    while history.snapshot(key).underway and history.children(key):
        (key,) = history.children(key)
    return key


def replay_every_step(db, thread_id, graph, python=None, enters_subgraphs=True):
    """Each must end as its turn did. Gives the number of calls reused, and the warnings."""
    request = ReplayRequest(graph, python, offline=OfflineRequest(reuses_answers=True))
    reused, warnings, log, out = 0, set(), [], str(db.with_name("again.sqlite"))
    with closing(open_source(db)) as source, closing(SharedChild()) as shared:
        thread = source.thread_with_id(thread_id)
        history = thread.history
        for key in [history.key(ns, each) for ns, tree in history.trees.items() for each in tree.links]:
            if key.ns and not enters_subgraphs:
                continue
            where, end = (thread_id, key.ns, history.step_name(key)), end_of_turn(history, trail_to(history, key)[0])
            with closing(PreparedReplay(thread.at(key), request, log.append, out, force=True, shared=shared)) as run:
                plan = run.plan()
                run.keep()
                with run.finish() as finished:
                    result, copy = finished.record(plan), finished.thread.history
                    assert (result.status, result.mismatch) == (history.snapshot(end).status, None), (
                        where,
                        result,
                        log,
                    )
                    assert state_at(copy, copy.head()) == state_at(history, end), where
                    assert (result.calls.live, result.calls.stubbed) == (0, 0), where
                    reused += result.calls.reused
                    warnings.update(finished.outcome.warnings)
    return reused, warnings
