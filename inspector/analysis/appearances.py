"""Where each value first appears in a thread. Only what a step adds is opened, never its thousand copies."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from inspector.analysis.diff import diff_fields
from inspector.analysis.paths import Path
from inspector.codec.channels import SENDS, START, is_routing
from inspector.codec.messages import role_of
from inspector.codec.value import Encoded, Fields, Items, Scalar, Value
from inspector.history.outline import sends_of
from inspector.history.task_ids import INPUT_TASK_ID
from inspector.history.thread import Thread
from inspector.store.protocol import Key
from inspector.support.cancel import stop_if_cancelled

# Given a value's stored bytes, False only if nothing inside can be of interest.
Screen = Callable[[bytes], bool]
_SCREENED_WHOLE_BYTES = 1_000_000
_LONGEST_LABEL = 80
_NOTHING = Scalar(None)


class Leaf(NamedTuple):
    key: Key
    # `state`, `input`, `send`, `write` or `metadata`.
    where: str
    path: Path
    value: Value
    # What a changed value was before.
    before: Value | None = None
    # For a write, the node.
    node: str | None = None
    is_in_message: bool = False
    # For a write, the tool that the node was called for.
    tool: str | None = None
    # The text beside it that names it, as in ("x-api-key", value) or {"name": "API_KEY", "value": value}.
    label: str | None = None


def first_appearances(thread: Thread, screen: Screen) -> Iterator[Leaf]:
    """The state comes first, oldest step first, and then the rows in which most values merely stand again."""
    keys = thread.oldest_first()
    for key in keys:
        stop_if_cancelled()
        parent = thread.parent(key)
        before = thread.state(parent).values if parent else {}
        for change in diff_fields(before, thread.state(key).values):
            if change.after is not None and change.op != "moved":
                yield from _leaves(Leaf(key, "state", change.path, change.after, change.before), screen)
    for key in keys:
        stop_if_cancelled()
        outline = thread.outline(key)
        if START in outline.sizes:
            yield from _leaves(Leaf(key, "input", (START,), thread.checkpoint(key).body.channels[START]), screen)
        for index, send in enumerate(sends_of(thread.checkpoint(key)) if outline.sends else ()):
            yield from _leaves(Leaf(key, "send", (SENDS, index), send), screen)
        for write in thread.writes(key):
            for leaf in (
                () if is_routing(write.channel) else _leaves(Leaf(key, "write", (write.channel,), write.value), screen)
            ):
                task = next(task for task in thread.snapshot(key).tasks if task.id == write.task_id)
                yield leaf._replace(node=task.name, tool=task.tool)
        yield from _leaves(Leaf(key, "metadata", (), thread.metadata(key)), screen)
    for key, write in thread.orphaned_writes():
        yield from _leaves(Leaf(key, "write", (write.channel,), write.value), screen)


def may_matter(thread: Thread, screen: Screen) -> bool:
    """By the stored bytes alone, which is several times quicker than working out each step of a short thread."""
    if thread.size > _SCREENED_WHOLE_BYTES:
        return True
    values = [(write.channel, write.value) for _, write in thread.orphaned_writes()]
    for key in thread.oldest_first():
        checkpoint, writes = thread.checkpoint(key), thread.writes(key)
        # A value that is rebuilt from writes may have text that none of them has, such as a message's type.
        if checkpoint.metadata.delta_channels or any(write.task_id == INPUT_TASK_ID for write in writes):
            return True
        values += checkpoint.body.channels.items()
        values += ((write.channel, write.value) for write in writes)
        values += ((SENDS, send) for send in sends_of(checkpoint))
        values.append(("", checkpoint.metadata.value))
    stored = [name.encode(errors="replace") for name, _ in values]
    for _, value in values:
        if isinstance(value, Encoded):
            stored.append(bytes(value.raw))
        elif value.shape != _NOTHING:
            return True
    return screen(b"\0".join(stored))


def _leaves(at: Leaf, screen: Screen) -> Iterator[Leaf]:
    value = at.value
    # A field's name, or its holder's, may be what matters, and neither is among the field's own bytes.
    if (
        isinstance(value, Encoded)
        and not screen(bytes(value.raw))
        and not any(isinstance(name, str) and screen(name.encode()) for name in (*at.path[-2:], at.label))
    ):
        return
    shape = None if value.is_text else value.open()
    parts = (
        list(enumerate(shape.items))
        if isinstance(shape, Items)
        else list(shape.fields.items())
        if isinstance(shape, Fields)
        else []
    )
    if not parts:
        yield at
        return
    stop_if_cancelled()
    is_in_message = at.is_in_message or role_of(value) is not None
    labelled, label = _label_in(shape)
    for name, part in parts:
        own = label if name == labelled else None
        yield from _leaves(
            Leaf(at.key, at.where, (*at.path, name), part, None, at.node, is_in_message, None, own), screen
        )


def _label_in(shape: object) -> tuple[str | int | None, str | None]:
    """Which part has a label, and the label."""
    if isinstance(shape, Items) and len(shape.items) == 2:
        return 1, shape.items[0].text_start(_LONGEST_LABEL)
    if isinstance(shape, Fields) and "value" in shape.fields:
        name = shape.fields.get("name") or shape.fields.get("key")
        return "value", name.text_start(_LONGEST_LABEL) if name else None
    return None, None
