"""Which threads and steps the doctor has found fault with, for the marks beside them."""

from collections.abc import Iterable

from inspector.analysis.finding import Finding
from inspector.history.database import Database
from inspector.support.keys import Key

# Examined unasked only when that is over in a moment. D examines a file of any size.
QUICK_BYTES = 10_000_000
# A thread's status already shows these.
_SHOWN_AS_STATUS = ("failed", "interrupted", "unfinished")


def examine(database: Database, thread_id: str | None) -> list[Finding]:
    from inspector.analysis.doctor.run import Doctor

    return Doctor(database, thread_id).run().each


def flagged_steps(findings: Iterable[Finding]) -> dict[str, set[Key]]:
    flagged: dict[str, set[Key]] = {}
    for finding in findings:
        if finding.key and finding.severity != "info" and finding.rule not in _SHOWN_AS_STATUS:
            flagged.setdefault(finding.key.thread_id, set()).add(finding.key)
    return flagged
