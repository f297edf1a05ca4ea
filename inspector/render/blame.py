"""A step that changed a field, as an entry."""

from collections import Counter
from collections.abc import Iterator

from inspector.api.blame import RevisionView
from inspector.render.changes import change_entry
from inspector.render.entries import INDENT, Entry, ValueEntry, inference_entry
from inspector.render.steps import counted, step_label
from inspector.render.text import line
from inspector.support.units import count

_MOST_CHANGES = 20
_MOST_OPEN = 3


def revision_entry(found: RevisionView, width: int) -> Entry:
    revision = found.revision

    def children() -> Iterator[Entry]:
        for change in revision.changes[:_MOST_CHANGES]:
            yield change_entry([], change, 0, width - INDENT, starts_open=len(revision.changes) <= _MOST_OPEN)
        if len(revision.changes) > _MOST_CHANGES:
            yield Entry("more", (f"… {count(len(revision.changes) - _MOST_CHANGES, 'more change')}", "dim"))
        uses: Counter[str] = Counter()
        for node, value in revision.wrote[:_MOST_CHANGES]:
            uses[node] += 1
            repeats_the_above = len(revision.wrote) == 1 and revision.after and value.same_bytes(revision.after)
            if not repeats_the_above:
                yield ValueEntry(f"{node} wrote" + (f" ({uses[node]})" if uses[node] > 1 else ""), value, None)
        if revision.inference:
            yield inference_entry("inferred", revision.inference)

    label = line(
        step_label(revision.graph, revision.step), "  ", (counted(revision.nodes) or "no recorded writer", "node")
    )
    return Entry(revision.key, label, children=children, starts_open=True, place=(revision.key, revision.path))
