"""Where each value first appears in a thread. Only what a step adds is opened, never its thousand copies."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

from inspector.analysis.diff.values import diff_fields
from inspector.codec.channels import INPUT_TASK_ID, SENDS, START, is_routing
from inspector.codec.lookup import value_at
from inspector.codec.messages import role_of
from inspector.codec.value import Encoded, Fields, Items, Opaque, Scalar, Value
from inspector.history.outline import sends_of
from inspector.history.thread import Thread
from inspector.store.protocol import Write
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path

# Given a value's stored bytes, False only if nothing inside can be of interest.
Screen = Callable[[bytes], bool]
_SCREENED_WHOLE_BYTES = 1_000_000
_KEPT_BYTES = 16_000_000
_WRITE_OVERHEAD = 400
_LONGEST_LABEL = 80
_LABELS = ("name", "key", "Name", "Key")
_LABELLED = (1, "value", "Value")
_NOTHING = Scalar(None)


class CallName(NamedTuple):
    kind: str
    name: str


class Leaf(NamedTuple):
    key: Key
    # `state`, `input`, `send`, `write` or `metadata`. In a recording's tables, the start of the path.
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
    # The texts beside it that may name it, as in ("x-api-key", value), {"name": "API_KEY", "value": value} or a flag.
    labels: tuple[str, ...] = ()
    call: CallName | None = None
    task_id: str | None = None


class _Rest(NamedTuple):
    """What a second pass needs of a checkpoint, which in a long thread is no longer at hand by then."""

    key: Key
    has_inputs: bool
    # None if they have to be read again.
    writes: list[Write] | None
    metadata: Value | None


def first_appearances(thread: Thread, screen: Screen, keys: Iterable[Key] | None = None) -> Iterator[Leaf]:
    """The state comes first, oldest step first, and then the rows in which most values merely stand again.

    A write's leaf does not name its node, which takes working out: see `with_its_task`.
    """
    rest: list[_Rest] = []
    room = _KEPT_BYTES
    for key in thread.oldest_first() if keys is None else keys:
        stop_if_cancelled()
        parent = thread.parent(key)
        before = thread.state(parent).values if parent else {}
        after = thread.state(key).values
        for change in diff_fields(before, after):
            if change.after is not None and change.op != "moved":
                labels = _labels_at(after, change.path, change.after)
                yield from leaves(Leaf(key, "state", change.path, change.after, change.before, labels=labels), screen)
        outline = thread.outline(key)
        writes = [write for write in thread.writes(key) if not is_routing(write.channel)]
        room -= sum(_WRITE_OVERHEAD + write.size for write in writes)
        metadata = outline.metadata.detached() if isinstance(outline.metadata, Encoded) else outline.metadata
        rest.append(_Rest(key, START in outline.sizes or bool(outline.sends), writes if room > 0 else None, metadata))
    for key, has_inputs, kept, metadata in rest:
        stop_if_cancelled()
        if has_inputs and (checkpoint := thread.checkpoint(key)):
            if given := checkpoint.body.channels.get(START):
                yield from leaves(Leaf(key, "input", (START,), given), screen)
            for index, send in enumerate(sends_of(checkpoint)):
                yield from leaves(Leaf(key, "send", (SENDS, index), send), screen)
        for write in thread.writes(key) if kept is None else kept:
            if not is_routing(write.channel):
                yield from leaves(Leaf(key, "write", (write.channel,), write.value, task_id=write.task_id), screen)
        yield from leaves(Leaf(key, "metadata", (), metadata or thread.metadata(key)), screen)
    for key, write in thread.orphaned_writes():
        yield from leaves(Leaf(key, "write", (write.channel,), write.value), screen)


def with_its_task(thread: Thread, leaf: Leaf) -> Leaf:
    """A write's leaf, with the node that made it and the tool that it was called for."""
    task = thread.task(leaf.key, leaf.task_id) if leaf.task_id is not None else None
    return leaf._replace(node=task.name, tool=task.tool) if task else leaf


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


def leaves(at: Leaf, screen: Screen) -> Iterator[Leaf]:
    value = at.value
    # A field's name, or its holder's, may be what matters, and neither is among the field's own bytes.
    if isinstance(value, Encoded) and not screen(bytes(value.raw)):
        names = "\0".join(name for name in (*at.path[-3:], *at.labels) if isinstance(name, str))
        if not screen(names.encode(errors="replace")):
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
    for name, part in parts:
        labels = _labels_of(shape, name) or (at.labels if isinstance(shape, Items) and len(parts) == 1 else ())
        place = at.key, at.where, (*at.path, name)
        yield from leaves(Leaf(*place, part, None, at.node, is_in_message, None, labels, at.call, at.task_id), screen)


def _labels_at(values: Mapping[str, Value], path: Path, value: Value) -> tuple[str, ...]:
    """A change comes without its holder, in which only it may be new."""
    if len(path) < 2 or not (path[-1] in _LABELLED or (isinstance(path[-1], int) and value.is_text)):
        return ()
    try:
        return _labels_of(value_at(values, path[:-1])[0].shape, path[-1])
    except InspectorError:  # the diff matched parts that a path cannot name
        return ()


def _labels_of(holder: object, part: str | int) -> tuple[str, ...]:
    if part == 1 and isinstance(holder, Items) and len(holder.items) == 2:
        beside = holder.items[:1]
    elif isinstance(part, int) and isinstance(holder, Items) and 0 < part < len(holder.items):
        flag = _short_text(holder.items[part - 1])
        return (flag,) if flag and flag.startswith("-") else ()
    elif part in _LABELLED and isinstance(holder, Fields):
        beside = [holder.fields[name] for name in _LABELS if name in holder.fields]
    else:
        return ()
    return tuple(filter(None, map(_short_text, beside)))


def _short_text(value: Value) -> str | None:
    shape = value.open() if value.size <= _LONGEST_LABEL else None
    if isinstance(shape, Opaque) and shape.type_name == "bytes":
        return str(shape.data, "latin-1")
    return shape.value if isinstance(shape, Scalar) and isinstance(shape.value, str) else None
