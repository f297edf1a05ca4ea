"""Starting a branch.

LangGraph's own ways to fork lose routes, edits and answers. So the fork is written here, as a copy of the checkpoint
that becomes the thread's head, and the run is then an ordinary resume.
"""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.base.id import uuid6

from ..protocol import Place, PlannedEdit, SubgraphRun, Trail
from . import Refusal, quoted
from .graphs import AGENT_NAME, Graphs, label_of, send_index
from .sends import SENDS, changed_sends, with_edited_calls
from .state import apply_edits, command_updates, stored_values

_CONTROL = ("__error__", "__error_source_node__", "__interrupt__", "__resume__")


class Forker:
    def __init__(self, graphs: Graphs, runs: list[SubgraphRun], has_answers: bool) -> None:
        self._graphs = graphs
        self._saver = graphs.saver
        self._runs = runs
        self._has_answers = has_answers
        self._forked: set[str] = set()
        # The tasks whose subgraphs start again, and whether those could have been entered.
        self._restarted: dict[str, bool] = {}
        self.warnings: list[str] = []

    def fork(self, trail: Trail, edits: list[PlannedEdit], is_stopped: bool) -> Trail:
        forks = self._fork(trail, "", {}, edits, is_stopped)
        for ns in {run.ns for run in self._runs if _has_memory(run.ns)} - self._forked:
            self._rewind_memory(ns, trail[0].checkpoint_id, is_stopped)
        if self._restarted:
            advice = " To keep its earlier steps, replay from a step inside it." * all(self._restarted.values())
            which = "The" if len(self._restarted) == 1 else "Each"
            self.warnings.append(
                f"{which} subgraph of {quoted(self._restarted)} starts again from its first step.{advice}"
            )
        return forks

    def _fork(
        self,
        trail: Trail,
        new_ns: str,
        parents: dict[str, str],
        edits: list[PlannedEdit],
        is_stopped: bool,
        given: dict[str, Any] | None = None,
    ) -> Trail:
        (ns, checkpoint_id), is_target = trail[0], len(trail) == 1
        graph, saved = self._graphs.at(ns), self._graphs.saved(ns, checkpoint_id)
        before = stored_values(graph, self._saver, saved)
        values = dict(before)
        edited = self._edit(graph, values, edits) if is_target else []
        if given and isinstance(start := values.get("__start__"), dict):
            values["__start__"] = {name: given.get(name, value) for name, value in start.items()}
        fork = self._put(saved, new_ns, parents, values, edited)
        fork_id = fork["configurable"]["checkpoint_id"]
        forks, below = [Place(new_ns, fork_id)], {**parents, new_ns: fork_id}
        old_tasks = {label_of(task): task for task in self._graphs.tasks(graph, ns, checkpoint_id)}
        resent = changed_sends(before, values)
        kept: dict[str, set[str]] = {}
        new_tasks = self._graphs.tasks(graph, new_ns, fork_id)
        for new in new_tasks:
            label = label_of(new)
            if (old := old_tasks.get(label)) is None:
                continue
            runs = [run for run in self._runs if run.start == trail[0] and run.caller in (old.id, old.name)]
            moved = {run.ns: _moved(run.ns, ns, new_ns, old.id, new.id) for run in runs}
            rows = [(channel, value) for task_id, channel, value in saved.pending_writes or () if task_id == old.id]
            results = [row for row in rows if row[0] not in _CONTROL]
            if not is_target and trail[1].ns in moved:
                forks += self._fork(trail[1:], moved[trail[1].ns], below, edits, is_stopped)
            elif results and (is_stopped or not is_target) and send_index(new) not in resent:
                self._carry(fork, new, results)
                kept[label] = {channel for channel, _ in results}
            else:
                if is_stopped and results:
                    self.warnings.append(f"'{label}' had finished. It runs again, since the edit changes its input.")
                elif is_stopped:
                    self._carry(fork, new, self._kept_answers(label, dict(rows)))
                changes = {name: values[name] for name in edited}
                for run in runs:
                    self._fork_run(run, label, moved[run.ns], below, changes, is_stopped)
        if len(forks) < len(trail):
            raise Refusal(
                "The subgraph's run cannot be tied to a node of this graph. Replay from the step that starts it."
            )
        self._warn_of_kept_results(kept, edited, [label_of(task) for task in new_tasks])
        return forks

    def _edit(self, graph: Any, values: dict[str, Any], edits: list[PlannedEdit]) -> list[str]:
        before = dict(values)
        edited = apply_edits(graph, values, edits)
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

    def _warn_of_kept_results(self, kept: dict[str, set[str]], edited: list[str], labels: list[str]) -> None:
        overwritten = [name for name in edited if name != SENDS and any(name in written for written in kept.values())]
        if overwritten:
            writers = [label for label, written in kept.items() if not written.isdisjoint(overwritten)]
            running = [label for label in labels if label not in kept]
            self.warnings.append(
                (f"This step runs only {quoted(running)}. " if running else "")
                + f"{quoted(writers)} had finished, and the saved write to {quoted(overwritten)} is applied after the "
                "edit. To run every task again, replay from the step before."
            )

    def _kept_answers(self, label: str, rows: dict[str, Any]) -> list[tuple[str, Any]]:
        """A node that asks twice keeps its first answer. A new answer replaces the one on which a node failed."""
        answers = rows.get("__resume__")
        if answers and self._has_answers and "__error__" in rows:
            self.warnings.append(f"'{label}' failed after its last answer, so it asks that question again.")
            answers = answers[:-1]
        return [("__resume__", answers)] if answers else []

    def _fork_run(
        self,
        run: SubgraphRun,
        label: str,
        new_ns: str,
        parents: dict[str, str],
        changes: dict[str, Any],
        is_stopped: bool,
    ) -> None:
        """A subgraph that had stopped goes on from there, unless the edit may change its input."""
        ns, graphs = run.ns, self._graphs
        can_enter = graphs.can_enter(ns)
        if is_stopped and can_enter:
            # A tool may pass any part of the state to the graph that it calls.
            taken = changes.keys() & graphs.at(ns).channels.keys() if graphs.is_declared(ns) else changes
            if not taken:
                self._fork([Place(ns, run.checkpoint_ids[-1])], new_ns, parents, [], True)
                return
        self._restarted[label] = can_enter and self._restarted.get(label, True)
        if _has_memory(ns):  # it resumes whatever its head holds
            self._fork([Place(ns, run.checkpoint_ids[0])], new_ns, parents, [], False, changes)

    def _carry(self, fork: dict[str, Any], task: Any, rows: list[tuple[str, Any]]) -> None:
        if rows:
            # A DeltaChannel is rebuilt in the order of these paths.
            self._saver.put_writes(fork, rows, task.id, _path_text(task.path))

    def _put(self, saved: Any, new_ns: str, parents: dict[str, str], values: dict[str, Any], edited: list[str]) -> Any:
        old = saved.checkpoint
        versions = dict(old["channel_versions"])
        updated = [name for name, _ in command_updates(saved) if name in values]
        bumped = self._saver.get_next_version(max(versions.values(), default=None), None)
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
        if AGENT_NAME in saved.metadata:
            metadata[AGENT_NAME] = saved.metadata[AGENT_NAME]
        place = saved.config["configurable"]
        self._forked.add(new_ns)
        parent = self._graphs.config(new_ns, place["checkpoint_id"] if place["checkpoint_ns"] == new_ns else None)
        return self._saver.put(parent, checkpoint, metadata, versions)

    def _rewind_memory(self, ns: str, root_id: str, is_stopped: bool) -> None:
        """A subgraph with a memory must not remember what happened after the step that is replayed."""
        ids = sorted(id_ for run in self._runs if run.ns == ns for id_ in run.checkpoint_ids)
        earlier = [id_ for id_ in ids if id_ < root_id]
        if is_stopped or len(earlier) == len(ids):
            return
        if earlier:
            saved = self._graphs.saved(ns, earlier[-1])
            self._put(saved, ns, {}, stored_values(self._graphs.at(ns), self._saver, saved), [])
        else:
            metadata = {"source": "fork", "step": -2, "parents": {}}
            self._saver.put(self._graphs.config(ns), {**empty_checkpoint(), **_fresh(-2)}, metadata, {})


def _has_memory(ns: str) -> bool:
    """With `checkpointer=True`, a subgraph's namespace has no task id, so all its calls share it."""
    return ":" not in ns


def _fresh(step: int) -> dict[str, str]:
    return {"id": str(uuid6(clock_seq=step)), "ts": datetime.now(timezone.utc).isoformat()}


def _moved(inner: str, ns: str, new_ns: str, old_id: str, new_id: str) -> str:
    """A subgraph's namespace holds its task's id, which changes with the checkpoint that the task starts from."""
    return inner if _has_memory(inner) else (new_ns + inner.removeprefix(ns)).replace(old_id, new_id)


def _path_text(path: Any) -> str:
    """As LangGraph's private `task_path_str` spells it."""
    if isinstance(path, tuple | list):
        return "~" + ", ".join(map(_path_text, path))
    return f"{path:010d}" if isinstance(path, int) else str(path)
