"""What `lgi check` says, and what it advises."""

from collections.abc import Sequence

from inspector.analysis.doctor.evidence import EvidenceFinder
from inspector.analysis.finding import Evidence, Finding, Severity
from inspector.analysis.secrets.detection import masked
from inspector.history.thread import Thread
from inspector.inprocess.faults import Fault
from inspector.replay.rerun.divergence import Divergence
from inspector.replay.rerun.running import doubts_among
from inspector.support.keys import Key

_LET_FINISH = "let these threads finish before you deploy"
_IF_MEANT = "If that is not meant, correct the code."
FIXES = {
    "missing-node": f"Keep a node of that name, even one that only leads to the new one, or {_LET_FINISH}.",
    "missing-subgraph": f"Keep the subgraph where it was called, or {_LET_FINISH}.",
    "changed-join": f"Keep the join's nodes, in their order, or {_LET_FINISH}.",
    "restarted-task": f"Keep its name and the joins that lead to it, or {_LET_FINISH}.",
    "missing-class": "Keep the class importable under that name, and allow it if the serializer is strict.",
    "invalid-state": "Give a new field a default, and convert an old value in a validator.",
    "cannot-resume": f"Make the code accept what is stored, or {_LET_FINISH}.",
    "dropped-value": "If the field was renamed, keep the old one until a node has copied it.",
    "other-graph": "To check it, name the graph that wrote it.",
    "unchecked": "Correct that, and check this thread again.",
    "not-replayed": 'None. Pruning and durability="exit" leave too little, and LangGraph does not keep every answer.',
    "changed-request": f"{_IF_MEANT} If it is, --loose reuses the old replies and checks the rest.",
    "changed-route": _IF_MEANT,
    "changed-state": f"{_IF_MEANT} If the field may differ, name it with --ignore.",
    "changed-question": f"{_IF_MEANT} An answer to the old question may not fit the new code.",
    "new-error": "Correct the code. If it needs a value that no checkpoint holds, give --context or --config.",
    "unknown-call": "Record the program with `lgi run`, which keeps every call, or answer this one with --stub.",
}


def fault_finding(thread: Thread, key: Key, fault: Fault) -> Finding:
    severity: Severity = "info" if fault.severity == "info" else "warning" if fault.severity == "warning" else "error"
    evidence = EvidenceFinder(thread).evidence("value", key, fault.path)
    message, step = masked(fault.message), thread.outline(key).step
    place = thread.id, key, step, fault.path
    return Finding(
        fault.rule, severity, message, FIXES[fault.rule], *place, is_inferred=fault.is_inferred, evidence=evidence
    )


def divergence_finding(thread: Thread, found: Divergence, cautions: Sequence[str], replay: Evidence) -> Finding:
    message = " ".join([found.brief(), *map(masked, doubts_among(cautions))])
    path = found.changes[0].path if found.kind == "changed-state" else ()
    place = thread.id, found.key, thread.outline(found.key).step, path
    is_unsure = found.kind == "unknown-call"
    severity: Severity = "error" if found.kind == "new-error" else "warning"
    return Finding(found.kind, severity, message, FIXES[found.kind], *place, is_inferred=is_unsure, evidence=replay)
