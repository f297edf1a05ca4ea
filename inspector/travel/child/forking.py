"""Starting a branch.

LangGraph's own ways to fork lose routes, edits and answers. So the fork is written here, as a copy of the checkpoint
that becomes the thread's head, and the run is then an ordinary resume.
"""

from __future__ import annotations

import difflib
from datetime import datetime, timezone
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.base.id import uuid6
from pydantic import ValidationError

from . import Refusal
from .editing import ABSENT, checked, complaint, with_value
from .sends import SENDS, with_edited_calls

INPUT_TASK = "00000000-0000-0000-0000-000000000000"
_CONTROL = ("__error__", "__error_source_node__", "__interrupt__", "__resume__")


def finished_tasks(saved: Any) -> set[str]:
    return {task_id for task_id, channel, _ in saved.pending_writes or () if channel not in _CONTROL} - {INPUT_TASK}


def graph_at(root: Any, ns: str) -> Any:
    names = "|".join(part.partition(":")[0] for part in ns.split("|") if not part.isdigit())
    found = next((graph for _, graph in root.get_subgraphs(namespace=names, recurse=True)), None) if ns else root
    if found is None or ns.rpartition("|")[2].isdigit():
        raise Refusal(
            f"LangGraph cannot find the subgraph '{names}' from outside, as when a tool calls it. Replay from the step "
            "of the outer graph that starts it."
        )
    return found


def stored_values(graph: Any, saver: Any, saved: Any) -> dict[str, Any]:
    """With each DeltaChannel rebuilt by its real reducer, and any Command's update applied."""
    values = dict(saved.checkpoint["channel_values"])
    deltas = [
        name
        for name, channel in graph.channels.items()
        if hasattr(channel, "replay_writes") and name in saved.checkpoint["channel_versions"]
    ]
    missing = [name for name in deltas if name not in values]
    histories = saver.get_delta_channel_history(config=saved.config, channels=missing) if missing else {}
    for name in deltas:
        channel = graph.channels[name].from_checkpoint(values.get(name, histories.get(name, {}).get("seed")))
        channel.replay_writes(histories.get(name, {}).get("writes", []))
        values[name] = channel.get()
    for task_id, name, value in saved.pending_writes or ():
        if task_id == INPUT_TASK and name in graph.channels:
            values[name] = _reduced(graph.channels[name], values.get(name, ABSENT), value)
    return values


def _reduced(channel: Any, value: Any, write: Any) -> Any:
    live = channel.copy() if value is ABSENT else channel.from_checkpoint(value)
    live.update([write])
    return live.get() if hasattr(live, "replay_writes") else live.checkpoint()


class Forker:
    def __init__(self, root: Any, saver: Any, thread_id: str, runs: list[dict[str, Any]], has_answers: bool) -> None:
        """`runs` lists the thread's subgraph runs: their namespace, their checkpoints, and where they started from."""
        self.root = root
        self.saver = saver
        self.thread_id = thread_id
        self.runs = runs
        self._has_answers = has_answers
        self.warnings: list[str] = []
        self._forked: set[str] = set()

    def config(self, ns: str, checkpoint_id: str | None = None) -> Any:
        place = {"checkpoint_id": checkpoint_id} if checkpoint_id else {}
        return {"configurable": {"thread_id": self.thread_id, "checkpoint_ns": ns, **place}}

    def fork(self, trail: list[list[str]], edits: list[dict[str, Any]], is_stopped: bool) -> list[str]:
        """`trail` is the namespace and id of a checkpoint at each level, from the root down. Gives the innermost."""
        place = self._fork(trail, "", {}, edits, is_stopped)
        for ns in {run["ns"] for run in self.runs if ":" not in run["ns"]} - self._forked:
            self._rewind_memory(ns, trail[0][1], is_stopped)
        return place

    def _fork(
        self,
        trail: list[list[str]],
        new_ns: str,
        parents: dict[str, str],
        edits: list[dict[str, Any]],
        is_stopped: bool,
        given: dict[str, Any] | None = None,
    ) -> list[str]:
        (ns, checkpoint_id), is_target = trail[0], len(trail) == 1
        graph, saved = graph_at(self.root, ns), self.saver.get_tuple(self.config(ns, checkpoint_id))
        values = stored_values(graph, self.saver, saved)
        edited = self._edit(graph, values, edits) if is_target else []
        if given and isinstance(start := values.get("__start__"), dict):
            values["__start__"] = {name: given.get(name, value) for name, value in start.items()}
        fork = self._put(saved, new_ns, parents, values, edited)
        place = [new_ns, fork["configurable"]["checkpoint_id"]]
        old_tasks, new_tasks = (self.root.get_state(config).tasks for config in (saved.config, fork))
        finished = finished_tasks(saved)
        for old, new in zip(old_tasks, new_tasks, strict=False):
            runs = [
                run for run in self.runs if run["start"] == [ns, checkpoint_id] and run["caller"] in (old.id, old.name)
            ]
            rows = [(channel, value) for task_id, channel, value in saved.pending_writes or () if task_id == old.id]
            below = {**parents, new_ns: fork["configurable"]["checkpoint_id"]}
            moved = {run["ns"]: _moved(run["ns"], ns, new_ns, old.id, new.id) for run in runs}
            if not is_target and trail[1][0] in moved:
                place = self._fork(trail[1:], moved[trail[1][0]], below, edits, is_stopped)
            elif old.id in finished and (is_stopped or not is_target):
                self._carry(fork, new, [row for row in rows if row[0] not in _CONTROL], edited)
            else:
                if is_stopped:
                    self._carry(fork, new, self._kept_answers(old.name, dict(rows)), [])
                for run in runs:
                    self._fork_run(run, moved[run["ns"]], below, {name: values[name] for name in edited}, is_stopped)
        if not is_target and place[0] == new_ns:
            raise Refusal(
                "The subgraph's run cannot be tied to a node of this graph. Replay from the step that starts it."
            )
        return place

    def _edit(self, graph: Any, values: dict[str, Any], edits: list[dict[str, Any]]) -> list[str]:
        before = dict(values)
        edited = _apply(graph, values, edits)
        if not edited or SENDS in edited or not values.get(SENDS):
            return edited
        if sends := with_edited_calls(before, values):
            values[SENDS] = sends
            return [*edited, SENDS]
        self.warnings.append(
            f"'{values[SENDS][0].node}' runs from a Send, which holds its own input. To change that, edit "
            f"{SENDS}[0].arg."
        )
        return edited

    def _kept_answers(self, node: str, rows: dict[str, Any]) -> list[tuple[str, Any]]:
        """A node that asks twice keeps its first answer. A new answer replaces the one on which a node failed."""
        answers = rows.get("__resume__")
        if answers and self._has_answers and "__error__" in rows:
            self.warnings.append(f"'{node}' failed after its last answer, so it asks that question again.")
            answers = answers[:-1]
        return [("__resume__", answers)] if answers else []

    def _fork_run(
        self, run: dict[str, Any], new_ns: str, parents: dict[str, str], edited: dict[str, Any], is_stopped: bool
    ) -> None:
        try:
            takes_an_edit = bool(edited.keys() & graph_at(self.root, run["ns"]).channels.keys())
        except Refusal:
            takes_an_edit = True  # it cannot be carried over either way
        if is_stopped and not takes_an_edit:
            self._fork([[run["ns"], run["ids"][-1]]], new_ns, parents, [], True)
            return
        self.warnings.append(
            f"The subgraph '{run['node']}' starts again from its first step. To go on from a step inside "
            "it, replay from that step."
        )
        if ":" not in run["ns"]:  # with a memory of its own, it resumes whatever its head holds
            self._fork([[run["ns"], run["ids"][0]]], new_ns, parents, [], False, edited)

    def _carry(self, fork: dict[str, Any], task: Any, rows: list[tuple[str, Any]], edited: list[str]) -> None:
        if rows:
            self.saver.put_writes(fork, rows, task.id)
        for channel in {channel for channel, _ in rows} & set(edited):
            self.warnings.append(
                f"'{task.name}' had finished and is not run again, and its write to '{channel}' lands on "
                "top of the edit. "
                "To have it see the edit, replay from the step before."
            )

    def _put(self, saved: Any, new_ns: str, parents: dict[str, str], values: dict[str, Any], edited: list[str]) -> Any:
        old = saved.checkpoint
        versions = dict(old["channel_versions"])
        updated = [name for task_id, name, _ in saved.pending_writes or () if task_id == INPUT_TASK and name in values]
        bumped = self.saver.get_next_version(max(versions.values(), default=None), None)
        versions.update(dict.fromkeys([*edited, *updated], bumped))
        step = saved.metadata.get("step", -1) + 1
        checkpoint = {
            **old,
            "channel_values": values,
            "channel_versions": versions,
            "updated_channels": None,
            **_fresh(step),
        }
        metadata = {"source": "update" if edited else "fork", "step": step, "parents": parents}
        place = saved.config["configurable"]
        self._forked.add(new_ns)
        parent = self.config(new_ns, place["checkpoint_id"] if place["checkpoint_ns"] == new_ns else None)
        return self.saver.put(parent, checkpoint, metadata, versions)

    def _rewind_memory(self, ns: str, root_id: str, is_stopped: bool) -> None:
        """A subgraph with `checkpointer=True` must not remember what happened after the step that is replayed."""
        ids = sorted(id_ for run in self.runs if run["ns"] == ns for id_ in run["ids"])
        earlier = [id_ for id_ in ids if id_ < root_id]
        if is_stopped or len(earlier) == len(ids):
            return
        if earlier:
            saved = self.saver.get_tuple(self.config(ns, earlier[-1]))
            self._put(saved, ns, {}, stored_values(graph_at(self.root, ns), self.saver, saved), [])
        else:
            self.saver.put(
                self.config(ns), {**empty_checkpoint(), **_fresh(-2)}, {"source": "fork", "step": -2, "parents": {}}, {}
            )


def _fresh(step: int) -> dict[str, str]:
    return {"id": str(uuid6(clock_seq=step)), "ts": datetime.now(timezone.utc).isoformat()}


def _moved(inner: str, ns: str, new_ns: str, old_id: str, new_id: str) -> str:
    """A subgraph's namespace holds its task's id, which changes with the checkpoint that the task starts from."""
    return (new_ns + inner.removeprefix(ns)).replace(old_id, new_id) if ":" in inner else inner


def _apply(graph: Any, values: dict[str, Any], edits: list[dict[str, Any]]) -> list[str]:
    builder = getattr(graph, "builder", None)
    schema = getattr(builder, "state_schema", None)
    for edit in edits:
        name, *path = edit["path"]
        try:
            if name not in graph.channels or str(name).startswith(("branch:", "join:")):
                near = difflib.get_close_matches(str(name), list(graph.channels), n=1)
                raise Refusal("the graph has no such channel" + (f". Did you mean '{near[0]}'" if near else ""))
            if edit["through_reducer"]:
                values[name] = _reduced(graph.channels[name], values.get(name, ABSENT), edit["value"])
            else:
                values[name] = with_value(values.get(name, ABSENT), path, edit["value"])
            values[name] = checked(schema, values, name)
        except Exception as error:
            why = complaint(error.errors()[0]) if isinstance(error, ValidationError) else str(error).partition("\n")[0]
            raise Refusal(
                f"The edit of {edit['shown']} is not valid: {why}{'?' if 'Did you mean' in why else '.'}"
            ) from None
    return list(dict.fromkeys(edit["path"][0] for edit in edits))
