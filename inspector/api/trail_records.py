"""The JSON of blame, search and compare."""

from typing import Any

from inspector.analysis.diff.divergence import Pairing, Side
from inspector.analysis.diff.values import Change
from inspector.analysis.provenance.blame import Revision
from inspector.analysis.provenance.search import Hit
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.support.paths import format_path

# A list that grows at every step would make the output quadratic, so past this size only its changes are given.
_LARGEST_WHOLE = 4000
Record = dict[str, Any]


def _is_large(value: Value | None) -> bool:
    return value is not None and value.size > _LARGEST_WHOLE and value.has_parts


def change_record(change: Change) -> Record:
    before, after = change.before and to_plain(change.before), change.after and to_plain(change.after)
    return {"path": format_path(change.path), "op": change.op, "before": before, "after": after}


def revision_record(revision: Revision) -> Record:
    is_abridged = revision.op == "changed" and (_is_large(revision.after) or _is_large(revision.before))
    whole = Change(revision.path, revision.op, *((None, None) if is_abridged else (revision.before, revision.after)))
    return {
        "checkpoint_id": revision.key.checkpoint_id,
        "ns": revision.key.ns,
        "step": revision.step,
        "nodes": revision.nodes,
        **change_record(whole),
        "abridged": is_abridged,
        "changes": [change_record(change) for change in revision.changes],
        "wrote": [{"node": node, "value": to_plain(value)} for node, value in revision.wrote],
        "inferred": revision.inference and str(revision.inference),
    }


def hit_record(hit: Hit) -> Record:
    return {
        **hit.key._asdict(),
        "step": hit.step,
        "where": hit.where,
        "path": format_path(hit.path),
        "nodes": hit.nodes,
        "tool": hit.tool,
        "match": hit.excerpt[1],
        "excerpt": "".join(hit.excerpt),
    }


def comparison_record(pairings: list[Pairing]) -> Record:
    steps = [
        {
            "left": _side(pairing.left),
            "right": _side(pairing.right),
            "differs": pairing.differs,
            "changes": [change_record(change) for change in pairing.changes],
        }
        for pairing in pairings
    ]
    return {
        "first_difference": next((place for place, step in enumerate(steps) if step["differs"]), None),
        "steps": steps,
    }


def _side(side: Side | None) -> Record | None:
    return None if side is None else {**side.key._asdict(), "step": side.step, "ran": side.ran}
