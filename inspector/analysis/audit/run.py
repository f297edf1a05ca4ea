"""The audit of a whole database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import groupby

from msgspec.structs import replace

from inspector.analysis.audit.advice import SMALLEST_SAVING
from inspector.analysis.audit.budgets import Budgets, budget_findings
from inspector.analysis.audit.profile import ThreadProfile
from inspector.analysis.audit.rule import Rule, SummedRule
from inspector.analysis.audit.rules import RULES
from inspector.analysis.audit.thread_rules import thread_findings
from inspector.analysis.finding import Finding
from inspector.analysis.scan import Scan
from inspector.history.database import Database
from inspector.history.thread import Thread
from inspector.store.usage import Usage
from inspector.support.errors import did_you_mean
from inspector.support.units import count, format_size

# One cause in many threads is one problem, so past this many threads the rest share a finding.
MOST_THREADS_A_CAUSE = 10
# A thread whose channels store less is not opened.
SMALLEST_STUDIED = SMALLEST_SAVING
_Cause = tuple[str, str]


class Audit(Scan):
    """Findings that fill in as `scan` is consumed. Without `advice`, only budgets are checked."""

    def __init__(
        self, database: Database, budgets: Budgets, advice: bool = True, rules: Sequence[type[Rule]] = RULES
    ) -> None:
        self._database = database
        self._budgets = budgets
        self._advice = advice
        self._rules = [rule() for rule in rules]
        self._summed = {rule.name: rule for rule in self._rules if isinstance(rule, SummedRule)}
        self._general: list[Finding] = []
        self._by_cause: dict[_Cause, list[Finding]] = {}
        self._other_savings: Counter[_Cause] = Counter()
        self._other_threads: Counter[_Cause] = Counter()
        self._fixes: dict[_Cause, str] = {}
        self._channels: set[str] = set()
        self._unreadable_bytes = 0

    def scan(self) -> Iterator[float]:
        store = self._database.store
        space, done = store.space(), 0
        pieces = (piece for batch in store.usage() for piece in batch)
        for thread_id, group in groupby(pieces, lambda piece: piece.thread_id):
            usage = Usage(thread_id, "", {})
            for piece in group:
                usage.add(piece)
                yield (done + usage.disk_bytes / 2) / max(space.page_bytes, 1)
            self._study(usage)
            self._database.forget()
            done += usage.disk_bytes
        if self._advice:
            # What only one kind of database can waste, its store names.
            self._general += (Finding(w.rule, w.severity, w.message, w.fix, saving=w.bytes) for w in store.waste())
            self._general += filter(None, (rule.check_database(store) for rule in self._rules))
        self._general += self._unused_budgets()
        yield 1

    @property
    def findings(self) -> list[Finding]:
        """Exceeded budgets, then the rest by the bytes they could save."""
        found = [*self._general, *(finding for findings in self._by_cause.values() for finding in findings)]
        found += filter(None, map(self._rest_of, self._other_savings))
        if self._unreadable_bytes and self._advice:
            message = f"{format_size(self._unreadable_bytes)} of checkpoints cannot be read, and were not audited."
            found.append(Finding("unreadable", "info", message, "`lgi history` says why, for each row."))
        return sorted(found, key=lambda finding: (finding.severity != "error", -finding.saving))

    def _study(self, usage: Usage) -> None:
        self._channels.update(usage.channels)
        self._unreadable_bytes += usage.unreadable_bytes
        smallest = self._budgets.smallest
        may_be_over = smallest is not None and usage.bytes > smallest
        stored = sum(channel.bytes for channel in usage.channels.values())
        may_save = self._advice and stored >= SMALLEST_STUDIED
        thread = self._database.thread_if_present(usage.thread_id) if may_be_over or may_save else None
        if thread and may_be_over:
            self._general += budget_findings(thread, self._budgets, thread.write_sizes(), usage)
        found = list(thread_findings(self._profile(thread), self._rules)) if thread and may_save else []
        for finding in found:
            self._keep(_with_compression(finding, usage))
        if self._advice:
            self._add_small_savings(usage, {finding.path[0] for finding in found})

    def _keep(self, finding: Finding) -> None:
        cause = (finding.rule, str(finding.path[0]))
        kept = self._by_cause.setdefault(cause, [])
        kept.append(finding)
        self._fixes[cause] = finding.fix
        if len(kept) > MOST_THREADS_A_CAUSE:
            kept.sort(key=lambda other: -other.saving)
            self._other_savings[cause] += kept.pop().saving
            self._other_threads[cause] += 1

    def _add_small_savings(self, usage: Usage, reported: set[str | int]) -> None:
        for rule in self._summed.values():
            for channel, saving in rule.small_savings(usage):
                if 0 < saving < SMALLEST_SAVING and channel not in reported:
                    cause = (rule.name, channel)
                    self._other_savings[cause] += saving
                    self._other_threads[cause] += 1
                    if cause not in self._fixes:
                        thread = self._database.thread_if_present(usage.thread_id)
                        self._fixes[cause] = rule.summed_fix(self._profile(thread), channel) if thread else rule.fix

    def _profile(self, thread: Thread) -> ThreadProfile:
        return ThreadProfile(thread, self._database.store.advice)

    def _rest_of(self, cause: _Cause) -> Finding | None:
        (rule, channel), saving, threads = cause, self._other_savings[cause], self._other_threads[cause]
        if cause in self._by_cause:
            message = f"The same holds for '{channel}' in {count(threads, 'smaller thread')}."
        else:
            message = self._summed[rule].summed_message(channel, threads)
        fix = self._fixes[cause]
        return (
            Finding(rule, "info", message, fix, path=(channel,), saving=saving) if saving >= SMALLEST_SAVING else None
        )

    def _unused_budgets(self) -> Iterator[Finding]:
        for pattern in self._budgets.max_channel:
            if pattern not in self._channels and not any(fnmatchcase(name, pattern) for name in self._channels):
                message = f"No channel is named '{pattern}', so its budget checks nothing."
                fix = did_you_mean(pattern, self._channels).strip() or "`lgi sizes` lists the channels."
                yield Finding("unused-budget", "warning", message, fix)


def _with_compression(finding: Finding, usage: Usage) -> Finding:
    channel = usage.channels.get(str(finding.path[0]))
    if channel is None or channel.compressed_away < channel.bytes / 10:
        return finding
    disk = f"{format_size(channel.bytes)} take about {format_size(channel.disk_bytes)} on disk"
    return replace(finding, message=f"{finding.message} These figures are before compression: the channel's {disk}.")
