"""Following one field: every step that changed it, the nearest such step, and its value at any step."""

from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.provenance import blame as provenance
from inspector.analysis.provenance.tracking import Tracker, differs, nearest_change
from inspector.api.diff import difference
from inspector.api.records import Revision, Written
from inspector.api.views import StepView
from inspector.codec.channels import START
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.support.keys import Key
from inspector.support.pacing import Progress, counting, unwatched
from inspector.support.paths import Path, format_path

# A list that grows at every step would make the output quadratic, so past this size only its changes are given.
_LARGEST_WHOLE = 4000


class RevisionView(NamedTuple):
    revision: provenance.Revision

    @property
    def is_a_nodes_write(self) -> bool:
        return any(node != START for node in self.revision.nodes)

    def hands_on(self, earlier: "RevisionView") -> bool:
        """Whether this step only took over what a subgraph of its own graph had just made."""
        inner, outer = earlier.revision, self.revision
        is_inside = inner.key.ns != outer.key.ns and (not outer.key.ns or inner.key.ns.startswith(f"{outer.key.ns}|"))
        return is_inside and bool(inner.after and outer.after and inner.after.same_bytes(outer.after))

    def record(self) -> Revision:
        found = self.revision
        is_abridged = found.op == "changed" and (_is_large(found.after) or _is_large(found.before))
        before, after = (None if is_abridged else value and to_plain(value) for value in (found.before, found.after))
        return Revision(
            found.key.checkpoint_id,
            found.key.ns,
            found.step,
            found.nodes,
            format_path(found.path),
            found.op,
            before,
            after,
            is_abridged,
            list(map(difference, found.changes)),
            [Written(node, to_plain(value)) for node, value in found.wrote],
            str(found.inference) if found.inference else None,
        )


def _is_large(value: Value | None) -> bool:
    return value is not None and value.size > _LARGEST_WHOLE and value.has_parts


class Reading(NamedTuple):
    path: Path
    # None if the field is not there.
    value: Value | None
    is_changed: bool


class Field:
    """`path` as it reads at a step or, if it is gone by then, at the last step that had it.

    A record is followed by its id as its index moves.
    """

    def __init__(self, step: StepView, path: Path) -> None:
        self._step = step
        self._tracker = Tracker.latest(*step.located, path)

    def is_same(self, other: "Field") -> bool:
        return (self._tracker.channel, self._tracker.parts) == (other._tracker.channel, other._tracker.parts)

    def revisions(self, to_the_end: bool = False, progress: Progress = unwatched) -> Iterator[RevisionView | None]:
        """Oldest first, up to the step or to the end of its branch. None stands for a step that left it alone."""
        thread, key = self._step.located
        steps = provenance.blame(thread, thread.branch_end(key) if to_the_end else key, self._tracker)
        for revision in counting(steps, len(thread.oldest_first()), "steps", progress):
            yield RevisionView(revision) if revision else None

    def nearest_change(self, step: StepView, direction: int) -> tuple[Key, Path] | None:
        """The next or the previous step of that branch that changed it, and where it is there."""
        return nearest_change(*step.located, self._tracker, direction)

    def at(self, step: StepView) -> Reading:
        (thread, key), parent, tracker = step.located, step.parent, self._tracker
        found = tracker.find(thread.state(key).values)
        is_changed = differs(parent and tracker.find(thread.state(parent.key).values), found)
        return Reading(found.path if found else tracker.path, found and found.value, is_changed)


def blame(step: StepView, path: Path, progress: Progress = unwatched) -> Iterator[RevisionView]:
    return filter(None, Field(step, path).revisions(progress=progress))
