"""The next turn, tool call, error or finding from a row, wherever it is folded away."""

from collections.abc import Callable, Collection, Hashable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from inspector.analysis.story.events import Asked, Raised, Said
from inspector.analysis.story.kinds import TURN_STARTS
from inspector.api.timeline import Timeline, TimelineRow, turn_id
from inspector.api.timeline_layout import Layout
from inspector.codec.messages import role_of, tool_calls
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

Landmark: TypeAlias = Literal["turn", "call", "error", "finding"]


class Found(NamedTuple):
    key: Key
    # The row, where that is not the step's own.
    row_id: Hashable | None = None


def next_landmark(
    layout: Layout,
    row: TimelineRow,
    landmark: Landmark,
    direction: int,
    flagged: Collection[Key] = (),
    report: Callable[[int], object] = lambda steps: None,
) -> Found | None:
    """Errors and findings are few, so the search for those goes round the ends."""
    history = layout.thread.history
    stops = list(_stops(layout))
    here = next((at for at, stop in enumerate(stops) if stop.row_id == row.id), None)
    if here is None:
        key = row.members[0] if row.members and direction < 0 else row.key
        here = next(at for at, stop in enumerate(stops) if stop.key == key)
    ahead = stops[here + 1 :] if direction > 0 else stops[:here][::-1]
    if landmark in ("error", "finding"):
        ahead += stops[: here + 1] if direction > 0 else stops[here:][::-1]
    for count, stop in enumerate(ahead):
        stop_if_cancelled()
        report(count)
        if stop.row_id is not None:
            if landmark == "error":
                return stop
        elif landmark == "turn":
            if stop.key.ns == history.top and layout.story.kind(stop.key) in TURN_STARTS:
                return Found(stop.key, turn_id(stop.key))
        elif stop.key in flagged if landmark == "finding" else _holds(layout, stop.key, landmark):
            return stop
    return None


def _stops(layout: Layout) -> Iterator[Found]:
    """Every step in the timeline's order, and the tasks that failed or ask."""
    for row in Timeline(layout.thread.history, {}, opens_subgraphs=True).rows():
        if row.task is None:
            yield Found(row.key)
        elif row.start == row.key and row.task.outcome in ("failed", "interrupted"):
            yield Found(row.key, row.id)


def _holds(layout: Layout, key: Key, landmark: Landmark) -> bool:
    step, events = layout.story.step(key)
    if step.outline.source == "input":
        return False
    messages = (message for event in events if isinstance(event, Said) for message in event.messages)
    if landmark == "call":
        return any(tool_calls(message) for message in messages)
    return (
        step.outline.problem is not None
        or any(isinstance(event, Raised | Asked) for event in events)
        or any(role_of(message) == "tool" and message.text_field("status") == "error" for message in messages)
    )
