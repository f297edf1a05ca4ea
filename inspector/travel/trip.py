"""One run from an old step. It happens in a new database that holds a copy of the thread."""

import os
import re
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from inspector.analysis.paths import format_path
from inspector.codec.channels import START
from inspector.export.thread_copy import copy_thread
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.opening import open_store
from inspector.store.protocol import Key, refuse_source
from inspector.store.sqlite.copy import fold_log
from inspector.support.errors import InspectorError, listing
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress
from inspector.travel.process import Child, ChildDied, Log
from inspector.travel.request import Request
from inspector.travel.shape import mismatches, ran_nodes, shapes_of
from inspector.travel.target import Target

EXECUTION_NOTICE = "Nodes really run, with their API calls and side effects. Only the checkpoints go to a new file."


class Outcome(NamedTuple):
    # What ended the run, if it did not end by itself.
    error: str | None
    warnings: list[str]


class Trip:
    """`prepare` checks everything and writes the fork to a scratch file. Only `run` keeps that file and runs nodes."""

    def __init__(
        self,
        database: Database,
        thread: Thread,
        key: Key,
        target: Target,
        request: Request,
        out: str | None,
        folder: str | None = None,
    ) -> None:
        self.out = out or _kept_path(thread.id, folder)
        self.thread = thread
        self.key = key
        self.warnings: list[str] = []
        self.due: list[str] = []
        # The checkpoint that the run goes on from: the fork, or `key` itself if the run had stopped there.
        self.start = key
        self._store = database.store
        self._target = target
        self._request = request
        self._scratch = ExitStack()
        self._child: Child | None = None

    def prepare(self, log: Log, replace: bool = False, progress: Progress = lambda *_: None) -> None:
        thread, key = self.thread, self.key
        thread.readable_state(key)
        refuse_source(self._store, self.out)
        self._plan = self._planned()
        try:
            self.partial = self._scratch.enter_context(
                new_file(self.out, replace, "Choose another name, or add --force.")
            )
            self._child = Child(self._target, log)
            shapes = shapes_of(self._child)
            root = thread.key(*self._plan["trail"][0])
            if (ran := ran_nodes(thread, root)) and ran.isdisjoint(shapes[""].nodes):
                raise InspectorError(
                    f"{self._target.spec} has none of this thread's nodes ({listing(sorted(ran))}). Name "
                    "the graph that wrote it."
                )
            copy_thread(self._store, thread, self.partial, None, progress)
            prepared = self._child.ask(do="prepare", path=self.partial, plan=self._plan)
        except BaseException:
            self.abandon()
            raise
        self.start, self.due = thread.key(*prepared["place"]), prepared["due"]
        self.warnings = [*mismatches(shapes, thread, key), *dict.fromkeys(prepared["warnings"])]
        if not self.due:
            self.warnings.append("No node is due at this step, so nothing will run. Choose an earlier step.")
        elif self.due == [START] and self._request.edits and all(edit.path[0] != START for edit in self._request.edits):
            self.warnings.append(
                "The input is applied after this step, and may overwrite the edit. Edit __start__, or the next step."
            )

    def preview(self, show: Callable[[Thread, Key, Key], Any]) -> Any:
        """Calls `show` with the copy, the old checkpoint and the edited one."""
        with closing(open_store(self.partial)) as store:
            return show(Database(store).thread(self.thread.id), self.key, self.start)

    def keep(self) -> None:
        """Give the file its name."""
        try:
            self._scratch.close()
        except BaseException:
            self.abandon()
            raise

    def run(self) -> Outcome:
        assert self._child is not None
        path = os.path.abspath(os.path.expanduser(self.out))
        try:
            ended = self._child.ask(do="run", path=path, plan=self._plan, ns=self.start.ns)
        except ChildDied as died:
            return Outcome(str(died), [])
        finally:
            self._child.end()
            fold_log(path)
        unused = ended["unused_answers"]
        return Outcome(ended["error"], ["The run ended before every answer was asked for."] if unused else [])

    def abandon(self) -> None:
        """End the process and, unless the file has been kept, remove it."""
        if self._child:
            self._child.end()
        self._scratch.__exit__(InspectorError, InspectorError(), None)

    def _planned(self) -> dict[str, Any]:
        thread, request = self.thread, self._request
        runs: list[dict[str, Any]] = [
            {
                "ns": run.ns,
                "node": run.node,
                "caller": run.task_id or run.node,
                "ids": run.checkpoint_ids,
                "start": list(start),
            }
            for start, started in thread.runs.items()
            for run in started
        ]
        trail = [self.key]
        while trail[0].ns:
            start = next(
                (run["start"] for run in runs if run["ns"] == trail[0].ns and trail[0].checkpoint_id in run["ids"]),
                None,
            )
            if start is None or start[1] is None:
                raise InspectorError(
                    "The step that started this subgraph is not in the database, so it cannot be run on its own."
                )
            trail.insert(0, thread.key(*start))
        is_stopped = not any(map(thread.children, trail))
        outcomes = {task.outcome for task in thread.snapshot(trail[0]).scheduled}
        answers_again = bool(request.answers) and "failed" in outcomes and "interrupted" not in outcomes
        forks = bool(request.edits) or not is_stopped or trail[0] != thread.head() or answers_again
        return {
            **request._asdict(),
            "edits": [{**edit._asdict(), "shown": format_path(edit.path)} for edit in request.edits],
            "config": dict(request.config or {}),
            "thread_id": thread.id,
            "trail": [[key.ns, key.checkpoint_id] for key in trail],
            "runs": runs,
            "is_stopped": is_stopped,
            "forks": forks,
        }


def _kept_path(thread_id: str, folder: str | None) -> str:
    folder = folder or os.path.join(
        os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"), "lgi", "runs"
    )
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
    except OSError as error:
        raise InspectorError(
            f"Cannot make {folder}: {error.strerror}. Name a file with --out, or set XDG_STATE_HOME."
        ) from None
    stem = os.path.join(folder, f"{re.sub(r'[^A-Za-z0-9-]+', '_', thread_id)[:40]}-{time.strftime('%Y%m%d-%H%M%S')}")
    names = (f"{stem}{f'-{number}' if number > 1 else ''}.sqlite" for number in range(1, 10_000))
    return next(name for name in names if not os.path.lexists(name))
