"""The round of `lgi check`. Whatever goes wrong with a thread is that thread's finding."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from contextvars import copy_context
from itertools import groupby, islice, repeat
from typing import NamedTuple

from msgspec.structs import replace

from inspector.analysis.doctor.evidence import EvidenceFinder
from inspector.analysis.finding import Evidence, Finding
from inspector.analysis.scan import Scan
from inspector.history.database import Database
from inspector.history.summary import summarise
from inspector.history.thread import Thread
from inspector.inprocess.faults import Fault, Stop, StopFaults
from inspector.inprocess.protocol import Examine, Shape
from inspector.replay.check.findings import divergence_finding, fault_finding
from inspector.replay.check.stops import stops_of
from inspector.replay.process import ChildDied
from inspector.replay.recorded import UntrustedCode
from inspector.replay.rerun.code import Code
from inspector.replay.rerun.running import Rerunner
from inspector.replay.rerun.steadying import steady_divergence
from inspector.replay.rerun.stretches import Stretch, stretches_of, with_delta_history
from inspector.replay.shape import ran_nodes
from inspector.replay.target import Target
from inspector.store.protocol import ThreadRow
from inspector.support.cancel import Cancelled, cancellable, is_cancelled, stop_if_cancelled
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.support.scratch import scratch_folder

_SEVERITIES = ("error", "warning", "info")
_THREADS_IN_A_FILE = 100
_BYTES_IN_A_FILE = 16_000_000
# A factory may refuse one thread's config, and that must not stop the check of the others.
_CONFIGS_TRIED, _THREADS_TRIED = 3, 20


class Options(NamedTuple):
    replays: bool = False
    ignored: Sequence[Path] = ()
    # For one thread's examination, or one turn's replay.
    seconds: float = 60
    # The flags that name the code, for a finding's command.
    flags: tuple[str, ...] = ()


class _Stopped(NamedTuple):
    thread: Thread
    stops: list[Stop]
    target: Target


class Counts:
    """Of threads."""

    def __init__(self) -> None:
        self.all = self.stopped = self.replayed = self.without_prompts = 0


class DeployCheck(Scan):
    def __init__(
        self,
        database: Database,
        thread_id: str | None,
        code: Code,
        options: Options,
        rows: list[ThreadRow] | None = None,
    ) -> None:
        self._rows = rows
        self._database, self._store, self._only = database, database.store, thread_id
        self._code, self._options = code, options
        self._found: list[Finding] = []
        # Of threads that seem to be another graph's. They stand only if no thread is this graph's.
        self._doubted: list[Finding] = []
        self._has_own_thread = False
        self._shape: tuple[object, Shape] | None = None
        self.counts = Counts()

    @property
    def findings(self) -> list[Finding]:
        """The gravest first, and then the newest."""
        return sorted(self._found, key=lambda finding: _SEVERITIES.index(finding.severity))

    def scan(self) -> Iterator[float]:
        with scratch_folder(tempfile.gettempdir(), "lgi-check-") as scratch, closing(self._code):
            self._folder = os.path.join(scratch.path, "threads")
            every, stopped = self._thread_ids()
            self.counts.all = len(every)
            self._load(stopped or every)
            # A replay takes far longer than an examination.
            total, done = len(stopped) + 20 * len(every) * self._options.replays, 0
            for batch in self._batches(stopped):
                for _ in self._examine_all(batch):
                    yield (done := done + 1) / total
            for thread in self._threads(every if self._options.replays else []):
                with self._costing_only(thread, "replayed"):
                    for share in self._replay(thread):
                        yield (done + 20 * share) / total
                yield (done := done + 20) / total
                self._database.forget()
            self._settle_doubts(every)

    def _thread_ids(self) -> tuple[list[str], list[str]]:
        """All, and those that may not have ended."""
        if self._only is not None:
            return [self._only], [self._only]
        rows = self._database.threads() if self._rows is None else self._rows
        summaries = summarise(self._store, rows, previews=False)
        stopped = [each.row.thread_id for each in summaries if each.status != "done" or each.status_inferred]
        return [row.thread_id for row in rows], stopped

    def _threads(self, ids: Sequence[str]) -> Iterator[Thread]:
        return filter(None, self._database.threads_in_turn(ids))

    def _load(self, ids: list[str]) -> None:
        """Code that does not load is bad input, even where there is no thread to check."""
        failures: dict[str, InspectorError] = {}
        for thread in islice(self._threads(ids), _THREADS_TRIED):
            known = ""
            try:
                target, request, _ = self._code.setup(thread, thread.head(), self._store.recording)
                if (known := repr((target.spec, request))) not in failures and len(failures) < _CONFIGS_TRIED:
                    self._code.child(target)
                    return
            except UntrustedCode:
                raise
            except InspectorError as error:
                failures.setdefault(known, error)
        if failures:
            raise next(iter(failures.values()))
        self._code.child(self._code.target(None))

    def _batches(self, ids: list[str]) -> Iterator[list[tuple[Thread, list[Stop]]]]:
        batch: list[tuple[Thread, list[Stop]]] = []
        size = 0
        for thread in self._threads(ids):
            stop_if_cancelled()
            head = thread.head()
            snapshot = thread.snapshot(head)
            if snapshot.status == "done" and not snapshot.status_inferred:
                continue
            self.counts.stopped += snapshot.status != "done"
            if snapshot.status == "unknown":  # it may be encrypted, and then the child refuses the whole file
                yield [(thread, list(stops_of(thread, head)))]
                continue
            batch.append((thread, stops := list(stops_of(thread, head))))
            keys = [thread.key(stop.ns, stop.checkpoint_id) for stop in stops]
            size += sum(thread.link(key).size + sum(row.size for row in thread.writes(key)) for key in keys)
            size += 1000 * sum(len(tree.ids) for tree in thread.trees.values())
            if len(batch) == _THREADS_IN_A_FILE or size > _BYTES_IN_A_FILE:
                yield batch
                batch, size = [], 0
                self._database.forget()
        yield from [batch] if batch else []

    def _examine_all(self, batch: list[tuple[Thread, list[Stop]]]) -> Iterator[None]:
        # The child knows a file by its name.
        path = os.path.join(self._emptied_folder(), f"{os.urandom(8).hex()}.sqlite")
        keys = {
            key
            for thread, stops in batch
            for stop in stops
            for key in with_delta_history(thread, thread.key(stop.ns, stop.checkpoint_id))
        }
        lost = self._store.copy_to(path, other_tables=False).add(sorted(keys))
        reasons = {key.thread_id: why for key, why in lost.items()}
        ready: list[_Stopped] = []
        for thread, stops in batch:
            with self._costing_only(thread, "checked"):
                if thread.id in reasons:
                    raise InspectorError(f"Its last checkpoint cannot be read: {reasons[thread.id]}.")
                target = self._code.setup(thread, thread.head(), self._store.recording).target
                ready.append(_Stopped(thread, stops, target))
        yield from repeat(None, len(batch) - len(ready))
        for _, alike in groupby(ready, lambda each: self._code.graph_for(each.target)):
            yield from self._examine_together(list(alike), path)

    def _examine_together(self, group: list[_Stopped], path: str) -> Iterator[None]:
        """A request costs as much as a thread does. If one for many fails, each is asked for alone, to see which."""
        found = {}
        if len(group) > 1:
            with self._costing_only(group[0].thread, None):
                found = self._examine(group, path)
        for each in group:
            with self._costing_only(each.thread, "checked"):
                self._report_faults(each.thread, each.target, (found or self._examine([each], path))[each.thread.id])
            yield

    def _examine(self, group: list[_Stopped], path: str) -> dict[str, list[StopFaults]]:
        child = self._code.child(group[0].target)
        with self._in_time():
            return child.ask(Examine(path, {each.thread.id: each.stops for each in group}))

    def _report_faults(self, thread: Thread, target: Target, found: list[StopFaults]) -> None:
        faults: dict[tuple[str, str], tuple[Key, Fault]] = {}
        for stop, each in found:
            for fault in each:
                faults.setdefault(fault[:2], (thread.key(stop.ns, stop.checkpoint_id), fault))
        self._report(thread, target, [fault_finding(thread, *pair) for pair in faults.values()])

    def _replay(self, thread: Thread) -> Iterator[float]:
        """Up to its first divergence."""
        if problem := thread.outline(thread.head()).problem:
            raise InspectorError(f"Its last checkpoint cannot be read: {problem}.")
        target = self._code.setup(thread, thread.head(), self._store.recording).target
        if self._is_of_another_graph(thread, target):
            if thread.snapshot(thread.head()).status == "done":
                summary = f"The code has none of its nodes ({listing(sorted(ran_nodes(thread, thread.head())))})."
                self._report(
                    thread, target, [fault_finding(thread, thread.head(), Fault("changed-route", "", summary))]
                )
            return
        runnable, unsaved = stretches_of(thread)
        rerunner, lacks_prompts = Rerunner(self._code, thread, self._emptied_folder()), False
        self.counts.replayed += bool(runnable)
        for done, stretch in enumerate(runnable):
            yield done / len(runnable)
            self._code.child(target)  # loading is not the turn's time
            with self._in_time():
                found, _, cautions, is_recorded = steady_divergence(rerunner, stretch, self._options.ignored)
            self.counts.without_prompts += not (is_recorded or lacks_prompts)
            lacks_prompts |= not is_recorded
            if found:
                finding = divergence_finding(thread, found, cautions, self._replay_command(thread, stretch))
                self._report(thread, target, [finding])
                return
        if unsaved:
            message = (
                f"It was not replayed up to {thread.step_name(unsaved[-1])}: the file lacks some steps before that."
            )
            self._found.append(fault_finding(thread, unsaved[-1], Fault("not-replayed", "", message, "info")))

    def _replay_command(self, thread: Thread, stretch: Stretch) -> Evidence:
        shown = EvidenceFinder(thread).evidence("show", stretch.trail[-1], ())
        return Evidence(
            "replay", shown.arguments, (*shown.options, *self._options.flags, "--offline", "--same-answers")
        )

    def _report(self, thread: Thread, target: Target, findings: list[Finding]) -> None:
        if findings and self._is_of_another_graph(thread, target):
            self._doubted += findings
        elif findings and self._shares_no_node(thread, target):
            doubt = " The code has none of this thread's nodes, so it may be another graph's."
            self._found += (replace(each, message=each.message + doubt, is_inferred=True) for each in findings)
        else:
            self._found += findings

    def _shares_no_node(self, thread: Thread, target: Target) -> bool:
        if self._shape is None or self._shape[0] != target:
            self._shape = target, self._code.shapes(target)[""]
        ran = ran_nodes(thread, thread.head())
        is_stranger = bool(ran) and ran.isdisjoint(self._shape[1].nodes)
        self._has_own_thread |= bool(ran) and not is_stranger
        return is_stranger

    def _is_of_another_graph(self, thread: Thread, target: Target) -> bool:
        """One database often serves several graphs."""
        if self._code.is_served_by_another(thread):
            return True
        if not self._shares_no_node(thread, target):
            return False
        assert self._shape is not None
        return not self._shape[1].channels.keys() >= set(thread.outline(thread.head()).state_channels)

    def _settle_doubts(self, ids: list[str]) -> None:
        for thread in self._threads(ids if self._doubted else []):
            if self._has_own_thread:
                break
            with self._costing_only(thread, None):
                self._shares_no_node(thread, self._code.setup(thread, thread.head(), self._store.recording).target)
        if not self._has_own_thread:
            doubt = " No thread here has any of this graph's nodes, so check --graph."
            self._found += (replace(each, message=each.message + doubt, is_inferred=True) for each in self._doubted)
            return
        message = "By its nodes and its fields, or by what a server noted, it is another graph's."
        for thread in self._threads(list(dict.fromkeys(each.thread_id or "" for each in self._doubted))):
            self._found.append(fault_finding(thread, thread.head(), Fault("other-graph", "", message, "info", True)))

    def _emptied_folder(self) -> str:
        shutil.rmtree(self._folder, ignore_errors=True)
        os.mkdir(self._folder)
        return self._folder

    @contextmanager
    def _costing_only(self, thread: Thread, done: str | None) -> Iterator[None]:
        try:
            yield
        except UntrustedCode:
            raise
        except InspectorError as error:
            if done:
                severity = "error" if isinstance(error, ChildDied) else "warning"
                fault = Fault("unchecked", "", f"It could not be {done}. {error}", severity)
                self._found.append(fault_finding(thread, thread.head(), fault))

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        """The child is ended once the time is up, and the next thread gets a new one."""
        seconds = self._options.seconds
        deadline, outer = time.monotonic() + seconds, copy_context()
        try:
            with cancellable(lambda: time.monotonic() > deadline or outer.copy().run(is_cancelled)):
                yield
        except Cancelled:
            stop_if_cancelled()
            raise InspectorError(f"It took over {seconds:g} s. --timeout allows more.") from None
