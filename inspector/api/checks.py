"""The doctor and the audit: passes over a database whose findings can be shown while they run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from inspector.analysis.finding import Evidence, Finding, Severity
from inspector.analysis.scan import Scan
from inspector.api import records
from inspector.api.selection import EVERY_THREAD, Selector, chosen_rows
from inspector.api.source import Source
from inspector.store.protocol import ThreadRow
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import format_path
from inspector.support.shell import shell_line

if TYPE_CHECKING:
    from inspector.analysis.audit.run import Audit
    from inspector.analysis.doctor.flow.shapes import GraphCode
    from inspector.analysis.doctor.run import Doctor
    from inspector.replay.check.run import DeployCheck

__all__ = ["Check", "Finding", "Flagged", "Severity", "audit", "budget_check", "doctor", "finding_record"]

# A thread's status already shows these.
_SHOWN_AS_STATUS = ("failed", "interrupted", "unfinished")


class Flagged(NamedTuple):
    """The steps that deserve a mark, by thread. They are all that there are, of one thread or of the file."""

    thread_id: str | None
    steps: dict[str, set[Key]]
    # By thread, the gravest first and a cause before its consequence. Those that give a status are among them.
    findings: dict[str, list[Finding]]


class Check(Scan):
    """Nothing is read until `scan` is consumed."""

    # Whether, in text, those of one kind go under one heading.
    groups_findings = False

    def __init__(
        self,
        source: Source,
        scan: "Doctor | Audit | DeployCheck",
        has_budgets: bool = False,
        caveats: list[str] | None = None,
    ) -> None:
        self._scan = scan
        self._address = source.address
        self.has_budgets = has_budgets
        # What it cannot look at in this kind of database.
        self.caveats = caveats or []

    def scan(self) -> Iterator[float]:
        return self._scan.scan()

    @property
    def findings(self) -> list[Finding]:
        """Those found so far, in their order."""
        return self._scan.findings

    def records(self) -> list[records.Finding]:
        return [finding_record(finding, self.command(finding)) for finding in self.findings]

    def command(self, finding: Finding) -> list[str] | None:
        """The words of the one that shows its evidence. None if no command line can name this database."""
        return (finding.evidence or self._usual_evidence(finding)).words(self._address) if self._address else None

    def coverage(self) -> list[str]:
        """What was checked and what could not be, for when nothing was found."""
        return []

    def _usual_evidence(self, finding: Finding) -> Evidence:
        if finding.thread_id is None or finding.step is None:
            return Evidence("sizes")
        ns = ("--ns", finding.key.ns) if finding.key and finding.key.ns else ()
        return Evidence(
            "sizes", (finding.thread_id,), (*ns, "--path", format_path(finding.path[:1])) if finding.path else ()
        )

    def flagged(self) -> Flagged | None:
        """None if its findings are not about steps that went wrong."""
        return None


class Examination(Check):
    groups_findings = True

    def __init__(self, source: Source, doctor: "Doctor", thread_id: str | None, rows: list[ThreadRow] | None) -> None:
        super().__init__(source, doctor)
        self._doctor, self._store = doctor, source.database.store
        # The one thread that was asked for, or else those that were selected. Both are None for all.
        self.thread_id, self.rows = thread_id, rows

    @property
    def each(self) -> list[Finding]:
        """One for each thread and fault."""
        return self._doctor.ungrouped

    def flagged(self) -> Flagged:
        steps: dict[str, set[Key]] = {}
        findings: dict[str, list[Finding]] = {}
        for finding in self._doctor.ungrouped:
            is_status = finding.rule in _SHOWN_AS_STATUS
            if finding.key and (is_status or finding.severity != "info"):
                findings.setdefault(finding.key.thread_id, []).append(finding)
                if not is_status:
                    steps.setdefault(finding.key.thread_id, set()).add(finding.key)
        return Flagged(self.thread_id, steps, {id_: self._doctor.in_order(own) for id_, own in findings.items()})

    def coverage(self) -> list[str]:
        coverage, store = self._doctor.coverage, self._store
        return [coverage.checked(store), *(f"Not checked: {each}" for each in coverage.unchecked(store))]

    def _usual_evidence(self, finding: Finding) -> Evidence:
        """For the whole file, or for a recorded run that saved no step."""
        return Evidence("threads") if finding.thread_id is None else Evidence("calls", (finding.thread_id,))


def doctor(
    source: Source,
    thread: str | None = None,
    code: "GraphCode | None" = None,
    selector: Selector = EVERY_THREAD,
    recovered: bool = False,
    progress: Progress = unwatched,
) -> Examination:
    """What went wrong, gravest first."""
    from inspector.analysis.doctor.rules import RULES, WITH_RECOVERED
    from inspector.analysis.doctor.run import Doctor

    rows = chosen_rows(source, thread, selector, progress)
    thread_id = thread if thread is None or source.database.has_only_runs(str(thread)) else source.thread_id(thread)
    scan = Doctor(source.database, thread_id, WITH_RECOVERED if recovered else RULES, code, rows)
    check = Examination(source, scan, thread_id, rows)
    check.caveats += [selector.nothing_found] * (rows == [])
    return check


def audit(
    source: Source, budgets: Mapping[str, Any] | None = None, config: str | None = None, advice: bool = True
) -> Check:
    """What could be saved. `budgets` override those of `config`, or the nearest pyproject.toml; None checks none."""
    from inspector.analysis.audit.budgets import Budgets
    from inspector.analysis.audit.config import load_budgets
    from inspector.analysis.audit.run import Audit

    loaded = Budgets() if budgets is None else load_budgets(budgets, config)
    scan = Audit(source.database, loaded, advice=advice)
    return Check(source, scan, loaded.smallest is not None, source.lacks("exact_sizes", "disk_usage"))


def budget_check(source: Source, budgets: Mapping[str, Any]) -> Check:
    check = audit(source, budgets, advice=False)
    if not check.has_budgets:
        raise InspectorError("There is no budget to check. Pass one, or add [tool.lgi] to pyproject.toml.")
    return check


def finding_record(found: Finding, command: list[str] | None = None) -> records.Finding:
    checkpoint_id, ns = (found.key.checkpoint_id, found.key.ns) if found.key else (None, None)
    return records.Finding(
        found.rule,
        found.severity,
        found.thread_id,
        checkpoint_id,
        found.message,
        found.fix,
        ns,
        found.step,
        format_path(found.path) or None,
        found.saving,
        found.other_threads,
        found.is_inferred,
        shell_line(command) if command else None,
    )
