"""Starting a branch.

LangGraph's own ways to fork lose routes, edits and answers. So the fork is written here, as a copy of the checkpoint
that becomes the thread's head, and the run is then an ordinary resume.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timezone
from typing import Any, NamedTuple

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.base.id import uuid6

from ..protocol import Place, Plan, PlannedEdit, SubgraphRun, Trail
from . import Refusal, quoted
from .calls import Calls, Task, path_text
from .graphs import AGENT_NAME, Graphs, label_of, send_index
from .routing import Router, Rows, is_routed, reroute, router_raised
from .sends import SENDS, changed_sends, with_edited_calls
from .state import INPUT_TASK, apply_edits, command_updates, stored_values, unwritten_deltas

_CONTROL = ("__error__", "__error_source_node__", "__interrupt__", "__resume__")


class Unrouted(NamedTuple):
    """A task of a fork whose node had finished, and whose conditional edge raised."""

    graph: Any
    fork: Any
    task: Task
    results: Rows


@dataclass
class _Step:
    """A checkpoint that is being forked."""

    # From it down to the one that was asked for.
    trail: Trail
    graph: Any
    fork: Any
    # The forks that its subgraphs run inside.
    parents: dict[str, str]
    edits: list[PlannedEdit]
    changes: dict[str, Any]
    is_stopped: bool
    rows: dict[str, Rows]
    calls: Calls
    forks: Trail
    # The channels that each finished task wrote.
    kept: dict[str, set[str]] = field(default_factory=dict)
    # Their calls are never looked for.
    has_finished_tasks: bool = False

    @property
    def is_target(self) -> bool:
        return len(self.trail) == 1

    def leads_inward(self, task: Task) -> bool:
        return not self.is_target and f"{self.trail[1].ns}|".startswith(f"{task.ns}|")

    def results(self, task: Task) -> Rows:
        return [row for row in self.rows.get(task.id, ()) if row[0] not in _CONTROL]

    def control(self, task: Task) -> dict[str, Any]:
        return {name: value for name, value in self.rows.get(task.id, ()) if name in _CONTROL}


class Forker:
    def __init__(self, graphs: Graphs, plan: Plan, router: Router) -> None:
        self._graphs, self._saver = graphs, graphs.saver
        self._plan, self._runs, self._router = plan, plan.runs, router
        self._forked: set[str] = set()
        # The tasks whose subgraphs start again, and whether those could have been entered.
        self._restarted: dict[str, bool] = {}
        self.warnings: list[str] = []
        self.unrouted: list[Unrouted] = []

    def fork(self, trail: Trail) -> Trail:
        is_stopped = self._plan.is_stopped
        forks = self._fork(trail, "", {}, self._plan.edits, is_stopped)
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
        joins = (self._plan.joins or {}).get(checkpoint_id, {})
        values = before | {name: set(arrived) for name, arrived in joins.items()}
        edited = self._edit(graph, values, edits) if is_target else []
        if given and isinstance(start := values.get("__start__"), dict):
            values["__start__"] = {name: given.get(name, value) for name, value in start.items()}
        reroutes = self._plan.reroutes and trail[0] == self._plan.trail[-1]
        routed = reroute(self._graphs, self._router, saved, values) if reroutes else []
        fork = self._put(saved, new_ns, parents, unwritten_deltas(graph, saved) | values, [*edited, *routed], joins)
        fork_id = fork["configurable"]["checkpoint_id"]
        forks = [Place(new_ns, fork_id)]
        if self._plan.input:  # LangGraph drops the tasks that were due
            return forks
        old_tasks = {label_of(task): task for task in self._graphs.tasks(graph, ns, checkpoint_id)}
        rows: dict[str, Rows] = {}
        for task_id, name, value in saved.pending_writes or ():
            rows.setdefault(task_id, []).append((name, value))
        callers = {run.caller for run in self._runs if run.start == trail[0] and not _has_memory(run.ns)}
        unclaimed = (rows.keys() | callers) - {INPUT_TASK} - {task.id for task in old_tasks.values()}
        calls = Calls(graph, saved, self._graphs.saved(new_ns, fork_id), unclaimed)
        changes = {name: values[name] for name in edited if name in values}
        step = _Step(trail, graph, fork, {**parents, new_ns: fork_id}, edits, changes, is_stopped, rows, calls, forks)
        resent, new_tasks = changed_sends(before, values), self._graphs.tasks(graph, new_ns, fork_id)
        for new in new_tasks:
            if old := old_tasks.get(label := label_of(new)):
                pair = Task(old.id, old.name, old.path, ns), Task(new.id, new.name, new.path, new_ns)
                self._fork_task(step, label, *pair, is_stopped or not is_target, send_index(new) in resent)
        if len(forks) < len(trail):
            raise Refusal(
                "The subgraph's run cannot be tied to a node of this graph. Replay from the step that starts it."
            )
        lost = [task_id for task_id in calls.unclaimed if "__return__" in dict(rows.get(task_id, ()))]
        if is_stopped and lost and not (step.has_finished_tasks or resent):
            self.warnings.append("A @task that had finished may run again, since the code has none of its name.")
        self._warn_of_kept_results(step.kept, edited, [label_of(task) for task in new_tasks])
        return forks

    def _fork_task(self, step: _Step, label: str, old: Task, new: Task, may_keep: bool, is_resent: bool) -> None:
        """Gives the fork's task what the old one had done, if it `may_keep` that."""
        runs = [run for run in self._runs if run.start == step.trail[0] and run.caller in (old.id, old.name)]
        moved = {run.ns: _moved(run.ns, old, new) for run in runs}
        results, inward = step.results(old), None if step.is_target else step.trail[1].ns
        if inward in moved or step.leads_inward(old):
            if inward in moved:
                step.forks += self._fork(step.trail[1:], moved[inward], step.parents, step.edits, step.is_stopped)
            self._fork_calls(step, label, old, new)
            return
        if results and may_keep and not is_resent and not self._was_handled(step, old):
            if router_raised(step.graph, old.name, step.rows[old.id]):
                results = [row for row in results if not is_routed(step.graph, old.name, row)]
                self.unrouted.append(Unrouted(step.graph, step.fork, new, results))
            else:
                self._carry(step.fork, new, results)
            if old.name in step.graph.nodes:
                step.kept[label] = {name for name, _ in results}
            step.has_finished_tasks = True
            return
        if step.is_stopped and results and is_resent:
            self.warnings.append(f"'{label}' had finished. It runs again, since the edit changes its input.")
        elif step.is_stopped and may_keep:
            self._carry(step.fork, new, self._kept_answers(label, step.control(old)))
        if may_keep and not is_resent:
            self._fork_calls(step, label, old, new)
        for run in runs:
            self._fork_run(run, label, moved[run.ns], step.parents, step.changes, step.is_stopped and may_keep)

    def _fork_calls(self, step: _Step, label: str, old: Task, new: Task) -> None:
        """Of a task that runs again. Those that had finished by the step that is replayed do not."""
        pairs = list(step.calls.of(old, new))
        keeps = len(pairs) if step.is_stopped or not step.leads_inward(old) else 0
        keeps = next((place + 1 for place, (call, _) in enumerate(pairs) if step.leads_inward(call)), keeps)
        is_new_input = "__start__" in step.changes  # an entrypoint's, from which its calls' arguments come
        keeps, control = 0 if is_new_input else keeps, step.control(old)
        answered = [place for place, (call, _) in enumerate(pairs) if "__resume__" in step.control(call)]
        failed_later = "__error__" in control and control.keys().isdisjoint(("__resume__", "__error_source_node__"))
        if self._plan.has_answers and failed_later and answered and step.results(pairs[answered[-1]][0]):
            keeps = min(keeps, answered[-1])  # the new answer replaces the one that this call was given
        for call, twin in pairs[:keeps]:
            if call.is_handler:
                if "__error__" in step.control(call) and "__resume__" not in step.control(call):
                    continue  # the handler failed too, so the node gets another try
                failure = [row for row in control.items() if row[0].startswith("__error")]
                self._carry(step.fork, new, [*step.results(old), *failure])
            self._fork_task(step, call.name, call, twin, True, False)
        finished = [(place < keeps, call.name) for place, (call, _) in enumerate(pairs) if step.results(call)]
        if again := sorted({name for is_kept, name in finished if not is_kept}):
            why = "since the edit changes its input" if is_new_input else "since that may have come after this step"
            self.warnings.append(f"'{label}' calls {quoted(again)} again, {why}.")
        if step.changes and (kept := sorted({name for is_kept, name in finished if is_kept})):
            self.warnings.append(f"'{label}' keeps what {quoted(kept)} returned before the edit.")

    def _was_handled(self, step: _Step, task: Task) -> bool:
        """Its edge raised, and its error handler took over."""
        is_last = step.is_stopped and "__error_source_node__" in step.control(task)
        return is_last and router_raised(step.graph, task.name, [*step.results(task), ("__error__", None)])

    def _edit(self, graph: Any, values: dict[str, Any], edits: list[PlannedEdit]) -> list[str]:
        before = dict(values)
        edited = apply_edits(graph, values, edits)
        if not edited or SENDS in edited or not values.get(SENDS) or self._plan.reroutes or self._plan.input:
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
        if answers and self._plan.has_answers and "__error__" in rows:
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
            self._saver.put_writes(fork, rows, task.id, path_text(task.path))

    def _put(
        self,
        saved: Any,
        new_ns: str,
        parents: dict[str, str],
        values: dict[str, Any],
        edited: list[str],
        restored: Iterable[str] = (),
    ) -> Any:
        old = saved.checkpoint
        versions = dict(old["channel_versions"])
        updated = [name for name, _ in command_updates(saved) if name in values]
        bumped = self._saver.get_next_version(max(versions.values(), default=None), None)
        versions.update(dict.fromkeys([*edited, *updated, *restored], bumped))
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
            graph = self._graphs.at(ns)
            self._put(saved, ns, {}, unwritten_deltas(graph, saved) | stored_values(graph, self._saver, saved), [])
        else:
            metadata = {"source": "fork", "step": -2, "parents": {}}
            self._saver.put(self._graphs.config(ns), {**empty_checkpoint(), **_fresh(-2)}, metadata, {})


def _has_memory(ns: str) -> bool:
    """With `checkpointer=True`, a subgraph's namespace has no task id, so all its calls share it."""
    return ":" not in ns


def _fresh(step: int) -> dict[str, str]:
    return {"id": str(uuid6(clock_seq=step)), "ts": datetime.now(timezone.utc).isoformat()}


def _moved(inner: str, old: Task, new: Task) -> str:
    """A subgraph's namespace holds its task's id, which changes with the checkpoint that the task starts from."""
    return inner if _has_memory(inner) else (new.outer_ns + inner.removeprefix(old.outer_ns)).replace(old.id, new.id)
