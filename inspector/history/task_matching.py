"""Tying a checkpoint's write rows to the nodes that were due, and naming the rows that are left."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import inf

from msgspec.structs import replace

from inspector.codec.channels import (
    END,
    ERROR,
    FORMAT_WITH_NAMED_EDGES,
    INPUT_TASK_ID,
    INTERRUPT,
    RETURN,
    START,
    target_of,
)
from inspector.history.outline import Outline
from inspector.history.schedule import Wiring, triggered_nodes
from inspector.history.task import UNKNOWN_NAME, Kind, Task, names_its_channel
from inspector.history.task_ids import HANDLER, PULL, PUSH, TaskIds, TaskPath, path_text
from inspector.store.protocol import Write

_PULL_PREFIX = f"~{PULL}, "
_CALL_PATH = re.compile(rf"~{PUSH}, ~.*, \d{{10}}, \d{{10}}")
# durability="exit" files a whole run's DeltaChannel writes under made-up ids that start with the step.
_MADE_UP_ID = re.compile(r"[-0]000\d{4}-|ffffffff-")
# Calls that left no row leave gaps in the numbering; the search for ids gives up after this many in a row.
_LONGEST_GAP = 12


def tasks_of(
    outline: Outline, writes: Sequence[Write], wiring: Wiring, subgraph_tasks: Mapping[str, str]
) -> list[Task]:
    """Scheduled tasks first. `subgraph_tasks` maps the task ids in the thread's namespaces to their nodes."""
    return _Matching(outline, writes, wiring, subgraph_tasks).tasks()


class _Matching:
    def __init__(
        self, outline: Outline, writes: Sequence[Write], wiring: Wiring, subgraph_tasks: Mapping[str, str]
    ) -> None:
        self.outline = outline
        self.wiring = wiring
        self.subgraph_tasks = subgraph_tasks
        self.ids = TaskIds(outline)
        self.unclaimed: dict[str, list[Write]] = {}
        for write in writes:
            self.unclaimed.setdefault(write.task_id, []).append(write)

    def tasks(self) -> list[Task]:
        scheduled = self._scheduled()
        if not self.unclaimed:
            return scheduled
        others = self._inputs_and_edits()
        others += self._handlers(scheduled)
        scheduled = self._named_by_their_rows(scheduled)
        others += self._calls(scheduled)
        scheduled = self._by_elimination(scheduled)
        # Before format 3, and in a row that cannot be read, rows may be all that shows a task was due.
        rows_show_the_schedule = self.outline.format_version < FORMAT_WITH_NAMED_EDGES
        for task_id, rows in self.unclaimed.items():
            if rows_show_the_schedule and not _MADE_UP_ID.match(task_id):
                scheduled.append(Task(task_id, self._name_in(task_id, rows) or UNKNOWN_NAME, "node", rows))
            else:
                others.append(Task(task_id, self._name_in(task_id, rows) or UNKNOWN_NAME, "other", rows))
        return scheduled + others

    def _scheduled(self) -> list[Task]:
        due = triggered_nodes(self.outline, self.wiring)
        tasks = []
        for index, name in enumerate(self.outline.sends):
            tasks.append(self._claim(self.ids.send(name, index), name, "send", index))
        for name, fired in due.items():
            joins = (*self.wiring.joins, *(c for c in self.outline.versions if c.startswith("join:")))
            triggers = {*fired, *(join for join in joins if target_of(join) == name)}
            if any(map(target_of, fired)):
                triggers.add(f"branch:to:{name}")
            most = len(due) + len(self.outline.sends) + len(self.unclaimed)
            tasks.append(self._claim(self.ids.node(name, fired, sorted(triggers), most), name, "node"))
        return tasks

    def _claim(self, candidates: Iterable[str], name: str, kind: Kind, index: int | None = None) -> Task:
        if self.unclaimed or self.subgraph_tasks:
            for task_id in candidates:
                if task_id in self.unclaimed or task_id in self.subgraph_tasks:
                    return Task(task_id, name, kind, self.unclaimed.pop(task_id, []), index)
        return Task(None, name, kind, [], index)

    def _inputs_and_edits(self) -> list[Task]:
        tasks = []
        if rows := self.unclaimed.pop(INPUT_TASK_ID, None):
            tasks.append(Task(INPUT_TASK_ID, "input", "input", rows))
        for task_id in sorted(self.ids.edits(len(self.unclaimed)) & self.unclaimed.keys()):
            tasks.append(Task(task_id, "edit", "edit", self.unclaimed.pop(task_id)))
        return tasks

    def _handlers(self, scheduled: list[Task]) -> list[Task]:
        handlers = []
        for failed in scheduled:
            if failed.id and any(row.channel == ERROR for row in failed.rows):
                for name in (f"__error_handler__{failed.name}", "__default_error_handler__"):
                    candidates = self.ids.inside(failed.name, failed.id).handler(name, failed.id)
                    handler = self._claim(chain(candidates, self.ids.handler(name, failed.id)), name, "handler")
                    handlers.append(replace(handler, handles=failed.id))
        return [handler for handler in handlers if handler.id]

    def _named_by_their_rows(self, scheduled: list[Task]) -> list[Task]:
        """For tasks whose id could not be recomputed, such as a node with a join that has never been written."""
        waiting: dict[str, list[str]] = {}
        for task_id, rows in self.unclaimed.items():
            if not _MADE_UP_ID.match(task_id) and not _is_call(rows) and (name := self._name_in(task_id, rows)):
                waiting.setdefault(name, []).append(task_id)
        tasks = []
        for task in scheduled:
            name = task.name
            if task.id is None and name == START and len(waiting) == 1:
                name = next(iter(waiting))  # an entrypoint that has never finished
            if task.id is None and waiting.get(name):
                task_id = waiting[name].pop(0)
                task = Task(task_id, name, task.kind, self.unclaimed.pop(task_id), task.index)
            tasks.append(task)
        return tasks

    def _by_elimination(self, scheduled: list[Task]) -> list[Task]:
        rowless = [place for place, task in enumerate(scheduled) if task.id is None]
        strays = [task_id for task_id in self.unclaimed if not _MADE_UP_ID.match(task_id)]
        if [scheduled[place].name for place in rowless] == [START] and all(map(self._has_stopped, strays)):
            # A call that asks or fails stops its entrypoint too, which writes its own rows after the call's.
            strays = sorted(strays, key=lambda task_id: max(row.serial for row in self.unclaimed[task_id]))[-1:]
        if len(rowless) != 1 or len(strays) != 1 or self._name_in(strays[0], self.unclaimed[strays[0]]):
            return scheduled
        task, rows = scheduled[rowless[0]], self.unclaimed.pop(strays[0])
        # A graph's own first task only copies the input, so these rows mean an entrypoint of unknown name.
        is_entrypoint = task.name == START and any(row.channel in (END, ERROR, INTERRUPT) for row in rows)
        name = UNKNOWN_NAME if is_entrypoint else task.name
        scheduled[rowless[0]] = Task(strays[0], name, task.kind, rows, task.index, name_inferred=not is_entrypoint)
        return scheduled

    def _has_stopped(self, task_id: str) -> bool:
        return any(row.channel in (ERROR, INTERRUPT) for row in self.unclaimed[task_id])

    def _calls(self, scheduled: list[Task]) -> list[Task]:
        """A functional-API task's name is in no row, but a later `versions_seen` lists the names to try."""
        names = sorted(name for name, triggers in self.wiring.triggers.items() if not triggers)
        names += sorted(set(self.subgraph_tasks.values()) - set(names)) if self.unclaimed else []
        callers: list[tuple[TaskPath, TaskIds]] = [
            (
                (PULL, task.name) if task.index is None else (PUSH, task.index, False),
                self.ids.inside(task.name, task.id or ""),
            )
            for task in scheduled
        ]
        calls: list[Task] = []
        for path, ids in callers:  # grows, since a call may make calls
            index = gap = 0
            while self.unclaimed and names and gap < _LONGEST_GAP:
                claims = (self._claim(_call_ids(ids, name, path, index), name, "call", index) for name in names)
                if call := next((claim for claim in claims if claim.id), None):
                    calls.append(call)
                    callers.append(((PUSH, path, index, True), ids.inside(call.name, call.id or "")))
                gap = 0 if call else gap + 1
                index += 1
        for task_id, rows in list(self.unclaimed.items()):
            if _is_call(rows):
                calls.append(
                    Task(task_id, self.subgraph_tasks.get(task_id, UNKNOWN_NAME), "call", self.unclaimed.pop(task_id))
                )
        return sorted(calls, key=lambda call: min((row.serial for row in call.rows), default=inf))

    def _name_in(self, task_id: str, rows: list[Write]) -> str | None:
        path = rows[0].task_path
        if _PULL_PREFIX in path and PUSH not in path and HANDLER not in path:
            return path.partition(_PULL_PREFIX)[2]
        for index, name in enumerate(self.outline.sends if path else ()):
            if path.startswith(path_text((PUSH, index))):
                return name
        if task_id in self.subgraph_tasks:
            return self.subgraph_tasks[task_id]
        if self.outline.format_version >= FORMAT_WITH_NAMED_EDGES:
            return None
        for row in rows:
            if names_its_channel(row):
                return row.channel
            for interrupt in (row.value, *row.value.items) if row.channel == INTERRUPT else ():
                for place in interrupt.fields["ns"].items if "ns" in interrupt.fields else ():
                    name, _, asker = (place.text or "").rpartition(":")
                    if asker == task_id:
                        return name
        return None


def _call_ids(ids: TaskIds, name: str, caller: TaskPath, index: int) -> Iterator[str]:
    yield from ids.call(name, caller, index)
    if len(caller) > 2:  # earlier releases end a path without the flag that tells a call from a Send
        yield from ids.call(name, caller[:-1], index)


def _is_call(rows: list[Write]) -> bool:
    return any(row.channel == RETURN for row in rows) or _CALL_PATH.fullmatch(rows[0].task_path) is not None
