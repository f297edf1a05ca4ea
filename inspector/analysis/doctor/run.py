"""The doctor's round: a quick pass over every row, then a close look at the threads that a rule asks for."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import groupby
from operator import attrgetter
from typing import Any, NamedTuple

from msgspec.structs import replace

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.coverage import Coverage
from inspector.analysis.doctor.flow.patterns import Written
from inspector.analysis.doctor.flow.scanner import FlowScanner, written_by_thread
from inspector.analysis.doctor.flow.shapes import GraphCode
from inspector.analysis.doctor.ordering import causes_first, with_causes
from inspector.analysis.doctor.rule import MOST_OF_A_KIND, Rule, overriding
from inspector.analysis.doctor.rules import RULES, WITH_RECOVERED
from inspector.analysis.doctor.value_scanner import ValueScanner
from inspector.analysis.doctor.write_screen import WriteScreen
from inspector.analysis.finding import Finding
from inspector.analysis.scan import Scan
from inspector.analysis.secrets.detection import recorded_suspects
from inspector.codec.channels import START
from inspector.codec.value import Value
from inspector.history.database import Database
from inspector.history.ending import endings_of
from inspector.history.orphans import settled_orphans
from inspector.history.summary import summarise
from inspector.history.thread import Thread
from inspector.store.protocol import ScannedCheckpoint, ThreadRow
from inspector.store.records import scanned
from inspector.store.sweep import Split, Sweep
from inspector.store.usage import Orphans
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.paths import Path
from inspector.support.units import count

_SEVERITIES = ("error", "warning", "info")
_EXAMINED_TOGETHER = 20
_WAITED_BYTES = 4_000_000
_REPORTED_EVERY_BYTES = 50_000
_HAS_DELTA_CHANNELS = b"counters_since_delta_snapshot"


class _Recorded(NamedTuple):
    """The threads of which a recording's own tables say something."""

    stopped_short: set[str]
    dropping: set[str]
    # A place that holds a secret, and how many rows are damaged.
    suspected: dict[str, tuple[str | None, int]]


class PartResult(NamedTuple):
    findings: list[Finding]
    coverage: Coverage
    # Of threads that have no checkpoint.
    orphans: dict[str, list[Orphans]]
    bytes_read: int


class Doctor(Scan):
    """Findings that fill in as `scan` is consumed."""

    def __init__(
        self,
        database: Database,
        thread_id: str | None = None,
        rules: Sequence[type[Rule]] = RULES,
        code: GraphCode | None = None,
        rows: Sequence[ThreadRow] | None = None,
    ) -> None:
        """Of one thread, of those in `rows`, or of the whole database."""
        self._rows = rows
        self._code = code
        self._shared: dict[object, Any] = {}
        self._database = database
        self._store = database.store
        self._thread_id = thread_id
        self._rules = {rule.name: rule() for rule in rules}
        # One for each thread and fault, before those with one cause are put together.
        self.each: list[Finding] = []
        self._bytes_read = self._total_bytes = 0
        self.coverage = Coverage(len(self._rules))

    def scan(self) -> Iterator[float]:
        store, only, recording = self._store, self._thread_id, self._store.recording
        is_whole = only is None and self._rows is None
        chosen = [row.thread_id for row in self._rows or ()] if only is None else [only]
        recorded = _Recorded(set(), set(), {})
        if recording:
            stopped = recording.threads_with_stops(None if only is None else chosen)
            recorded.stopped_short.update(stopped if is_whole else stopped.intersection(chosen))
            recorded.dropping.update(recording.threads_with_dropped_keys())
            for thread_id, place, damaged in recorded_suspects(recording, None if is_whole else chosen):
                if place or damaged:
                    recorded.suspected[thread_id] = place, damaged
                yield 0
        self._total_bytes = store.space().page_bytes
        # Each thread's are taken out as it is reached, which leaves those of threads with no checkpoint.
        orphans: dict[str, list[Orphans]] = {}
        if only is None and not (recording or self._code) and (split := self._split()):
            yield from self._share_out(split, orphans)
        else:
            for sweep in store.sweeps(self._rows) if only is None else [Sweep(store, [], chosen)]:
                yield from self._scan_sweep(sweep, orphans, recorded)
        rules = list(self._rules.values())
        for thread_id in dict.fromkeys([*orphans, *sorted(recorded.stopped_short), *recorded.suspected]):
            clues = Clues(thread_id, orphans.get(thread_id, ()), endings=endings_of(recording, thread_id))
            clues.recorded_secret = recorded.suspected.get(thread_id, (None, 0))[0]
            self.each += (finding for rule in rules for finding in rule.check_absent(clues))
        self.each += (finding for rule in rules for finding in rule.check_database(store))
        for found in (found for rule in rules if is_whole for found in rule.check_memory(store)):
            self.each += [found] if found else ()
            yield self._share_done
        yield 1

    def _split(self) -> Split | None:
        are_known = all(type(rule) in WITH_RECOVERED for rule in self._rules.values())
        if not are_known or (split := self._store.split(self._rows)) is None:
            return None
        from inspector.support.workers import cores

        return split if cores() > 1 else None

    def _share_out(self, split: Split, orphans: dict[str, list[Orphans]]) -> Iterator[float]:
        from inspector.analysis.doctor.sharing import results_of

        with closing(results_of(split, self._database, list(self._rules))) as results:
            for found, coverage, unclaimed, size in results:
                self.each += found
                self.coverage.add(coverage)
                orphans.update(unclaimed)
                self._bytes_read += size
                yield self._share_done

    def examine_part(self, part: bytes) -> PartResult:
        """In a process that has a share of the work."""
        self.each, self.coverage, self._bytes_read = [], Coverage(len(self._rules)), 0
        orphans: dict[str, list[Orphans]] = {}
        for sweep in self._store.sweeps_of(part):
            deque(self._scan_sweep(sweep, orphans, _Recorded(set(), set(), {})), maxlen=0)
        return PartResult(self.each, self.coverage, orphans, self._bytes_read)

    def _scan_sweep(self, sweep: Sweep, orphans: dict[str, list[Orphans]], recorded: _Recorded) -> Iterator[float]:
        store, only, recording = self._store, self._thread_id, self._store.recording
        stopped_short, dropping, suspected = recorded
        for entry in settled_orphans(store, sweep.orphans()):
            orphans.setdefault(entry.thread_id, []).append(entry)
        summaries = summarise(store, sweep.threads(), previews=False, sweep=sweep)
        stopped = {each.row.thread_id: each.record for each in summaries if each.status != "done"}
        stopped.update(store.thread_records([only]) if only is not None else {})
        written: dict[str, Written] = {}
        for batch in written_by_thread(sweep.control_writes()):
            written.update(batch)
            yield self._share_done
        flow = FlowScanner(has_shapes=bool(recording or self._code))
        writes = WriteScreen()
        for _ in writes.scan(sweep.scan_writes()):
            yield self._share_done
        with_errors = sweep.threads_with_errors() | writes.with_errors if only is None else {only}
        next_report, rules = 0, list(self._rules.values())
        scanner, screens = (
            ValueScanner(rules, writes.empty_writes),
            [(rule, rule.screen) for rule in overriding(rules, Rule.screen)],
        )
        # Threads are opened a few together, which saves round trips to a server.
        waiting: list[tuple[Clues, list[Rule]]] = []
        examined_at = self._bytes_read
        for thread_id, checkpoints in groupby(sweep.scan(), attrgetter("thread_id")):
            clues = Clues(
                thread_id,
                orphans.pop(thread_id, ()),
                may_have_stopped=only is not None or thread_id in stopped,
                may_have_errors=thread_id in with_errors,
                may_hold_a_secret=thread_id in writes.with_secrets,
                may_have_unreadable_rows=thread_id in writes.with_unreadable_rows,
            )
            if (record := stopped.get(thread_id)) and record.status == "error":
                clues.server_error = record.error or ""
            if thread_id in stopped_short:
                stopped_short.remove(thread_id)
                clues.endings = endings_of(recording, thread_id)
            if recording:
                clues.is_recorded, clues.has_dropped_keys = True, thread_id in dropping
            if suspected:
                clues.recorded_secret, clues.damaged_recorded_rows = suspected.pop(thread_id, (None, 0))
            flow.start_thread(clues, written.pop(thread_id, ()))
            reader = _RowReader(self._database, clues, scanner, flow)
            seen = 0
            for checkpoint in checkpoints:
                if not seen and checkpoint.channels is not None and START not in checkpoint.channels:
                    self.coverage.partial_threads += 1
                seen += 1
                reader.see(checkpoint)
                self._bytes_read += checkpoint.size
                if self._bytes_read >= next_report:
                    next_report = self._bytes_read + _REPORTED_EVERY_BYTES
                    yield self._share_done
            self.coverage.threads += 1
            self.coverage.checkpoints += seen
            scanner.end_thread()
            flow.end_thread()
            asking = [rule for rule, screen in screens if screen(clues)]
            if reader.opened:  # it holds what it has read, so it does not wait
                self._examine(reader.opened, clues, asking)
                next_report = 0  # that may have taken long
            elif asking or clues.anomalies:
                waiting.append((clues, asking))
            if len(waiting) == _EXAMINED_TOGETHER or (waiting and self._bytes_read > examined_at + _WAITED_BYTES):
                yield from self._examine_all(waiting, sweep)
                waiting, examined_at = [], self._bytes_read
        yield from self._examine_all(waiting, sweep)

    @property
    def findings(self) -> list[Finding]:
        """The gravest first, and then the newest. Threads with the same cause share a finding."""
        newest_first = sorted(self.ungrouped, key=_age, reverse=True)
        groups: dict[object, list[Finding]] = {}
        for place, finding in enumerate(newest_first):
            groups.setdefault(place if finding.cause is None else (finding.rule, finding.cause), []).append(finding)
        gravest_first = sorted(groups.values(), key=lambda group: _SEVERITIES.index(group[0].severity))
        return list(map(_merged, causes_first(gravest_first)))

    @property
    def ungrouped(self) -> list[Finding]:
        return list(map(self._in_doubt, self.each)) if self._store.truncation else self.each

    @staticmethod
    def in_order(findings: list[Finding]) -> list[Finding]:
        """Some of `ungrouped`, in the order that `findings` has."""
        newest_first = sorted(findings, key=_age, reverse=True)
        gravest_first = sorted(newest_first, key=lambda finding: _SEVERITIES.index(finding.severity))
        return [group[0] for group in causes_first([[finding] for finding in gravest_first])]

    def _in_doubt(self, finding: Finding) -> Finding:
        if not self._rules[finding.rule].rests_on_absence:
            return finding
        message = f"{finding.message} The file is truncated, so the rows that say otherwise may have been lost."
        return replace(finding, severity="info", is_inferred=True, message=message)

    @property
    def _share_done(self) -> float:
        if self._rows is not None:
            return self.coverage.threads / max(len(self._rows), 1)
        return min(self._bytes_read / max(self._total_bytes, 1), 1)

    def _examine_all(self, waiting: list[tuple[Clues, list[Rule]]], sweep: Sweep) -> Iterator[float]:
        threads = self._database.threads_in_turn((clues.thread_id for clues, _ in waiting), sweep)
        for (clues, asking), thread in zip(waiting, threads, strict=True):
            if thread:
                self._examine(thread, clues, asking)
            yield self._share_done

    def _examine(self, thread: Thread, clues: Clues, asking: list[Rule]) -> None:
        context = RuleContext(self._database, thread, clues, self._code, self._shared)
        start = len(self.each)
        unexplained = {anomaly.rule for anomaly in clues.anomalies.values()}
        for rule in self._rules.values():
            if rule.checks_any_open_thread or rule in asking:
                self.each += rule.check(context)
            if rule.name in unexplained:  # every rule's at once, so that they stay in the order seen
                self.each += self._explained(context)
                unexplained.clear()
        self.each[start:] = with_causes(self.each[start:], self._rules)
        if self._thread_id is None:
            self._database.forget()

    def _explained(self, context: RuleContext) -> Iterator[Finding]:
        reported: dict[tuple[str, str], list[Path]] = {}
        for anomaly in context.clues.anomalies.values():
            rule, channel = self._rules[anomaly.rule], anomaly.path[:1]
            channels = reported.setdefault((anomaly.rule, anomaly.kind), [])
            if len(channels) == MOST_OF_A_KIND or (rule.once_per_channel and channel in channels):
                continue
            if anomaly.key in context.thread and (finding := rule.explain(context, anomaly)):
                channels.append(channel)
                yield finding


class _RowReader:
    """Feeds one thread's rows to the scanner. The thread is opened only when a row needs more than the last."""

    def __init__(self, database: Database, clues: Clues, scanner: ValueScanner, flow: FlowScanner) -> None:
        self._database = database
        self._clues = clues
        self._scanner = scanner
        self._flow = flow
        self.opened: Thread | None = None
        self._last: ScannedCheckpoint | None = None
        self._values: Mapping[str, Value] = {}
        scanner.start_thread(clues)

    def see(self, row: ScannedCheckpoint) -> None:
        last = self._last
        if last is None or last.checkpoint_id != row.parent_id or last.ns != row.ns:
            self._clues.may_have_forks |= bool(row.parent_id) or (last is not None and last.ns == row.ns)
            self._values = self._state_at(row, row.parent_id) if row.parent_id else {}
            self._scanner.start_branch(row.ns, row.parent_id or row.checkpoint_id, self._values)
            self._flow.start_branch(row, self._parent_of(row) if row.parent_id else None)
        self._last = row
        values: Mapping[str, Value] = self._values if row.channels is None else row.channels
        if row.metadata.find(_HAS_DELTA_CHANNELS) >= 0:  # twice as quick as `in`, on so few bytes
            self._clues.has_delta_channels = True
            values = {**self._state_at(row, row.checkpoint_id), **values}
        if row.channels is None:
            self._clues.may_hold_a_secret = self._clues.may_have_unreadable_rows = True
        self._flow.see(row, values)
        self._scanner.see(row, self._values, values)
        self._values = values

    def _parent_of(self, row: ScannedCheckpoint) -> ScannedCheckpoint | None:
        key = Key(row.thread_id, row.ns, row.parent_id or "")
        return scanned(self.opened.checkpoint(key), 0, b"") if self.opened and key in self.opened else None

    def _state_at(self, row: ScannedCheckpoint, checkpoint_id: str) -> Mapping[str, Value]:
        key = Key(row.thread_id, row.ns, checkpoint_id)
        self.opened = self.opened or self._database.thread_if_present(row.thread_id)
        if self.opened is None or key not in self.opened:
            return {}
        state = self.opened.state(key)
        # A rebuilt value that is known to be wrong would raise false alarms.
        doubtful = {name for name, inference in state.inferred.items() if inference.is_doubtful}
        return {name: value for name, value in state.values.items() if name not in doubtful}


def _age(finding: Finding) -> str:
    """One about the whole file passes for the newest, since it bears on all the others."""
    return finding.key.checkpoint_id if finding.key else "~" * (finding.thread_id is None)


def _merged(group: Sequence[Finding]) -> Finding:
    ids = list(dict.fromkeys(finding.thread_id or "" for finding in group))
    if len(ids) == 1:
        return group[0]
    message = f"{group[0].message} The same is true of {count(len(ids) - 1, 'other thread')}: {listing(ids[1:])}."
    return replace(group[0], message=message, other_threads=ids[1:])
