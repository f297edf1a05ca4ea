"""What must hold for any bytes. The fuzzer and the tests both run these."""

import json

from inspector.analysis.diff.values import diff_values
from inspector.codec.appending import appended_items
from inspector.codec.blobs import decrypt_with_environment_key, read_blob
from inspector.codec.checkpoint import raw_channels, read_body, read_header, read_metadata
from inspector.codec.lookup import value_at
from inspector.codec.message_summary import summary_of
from inspector.codec.plain import to_plain
from inspector.codec.repeats import repeated_bytes
from inspector.history.outline import outline_of
from inspector.history.schedule import Wiring
from inspector.history.task_matching import tasks_of
from inspector.render.documents import document
from inspector.render.previews import preview
from inspector.render.safe import safe
from inspector.store.protocol import Checkpoint, Write
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import format_path, parse_path

TAGS = ("msgpack", "json", None, "pickle")
# Parts one input into two values, so that they can be compared.
SEPARATOR = b"\xc1\xc1"
_KEY = Key("t", "", "1f0c0000-0000-6000-8000-000000000000")
_STATE = {"a": read_blob("json", b'[{"b": [1, 2], "0": null}, "text"]')}


def decoder(data):
    """The first byte chooses the encoding."""
    tag = TAGS[data[0] % len(TAGS)] if data else None
    first, _, second = data[1:].partition(SEPARATOR)
    read_every_way(tag, first, second)


def read_every_way(tag, first, second):
    value, other = read_blob(tag, first), read_blob(tag, second)
    body, metadata = read_body(value), read_metadata(second)
    read_header(tag, first)
    raw_channels(tag, first, decrypt_with_environment_key)
    for part in (value, *body.channels.values(), metadata.value):
        json.dumps(to_plain(part), allow_nan=False, ensure_ascii=False).encode()
        shown = preview(part).plain
        assert safe(shown) == shown
        assert "\n" not in shown
        document(part).encode()
        assert part.digest
        summary_of(part)
        assert 0 <= repeated_bytes(other, part) <= part.size
        appended_items(other, part)
        assert list(diff_values(part, part, ("a",))) == []
        for change in diff_values(other, part, ("a",)):
            assert parse_path(format_path(change.path)) == change.path
    writes = [Write("id", "", 0, channel, other, other.size, 0) for channel in ("__error__", "__interrupt__")]
    for task in tasks_of(outline_of(Checkpoint(_KEY, None, len(first), body, metadata)), writes, Wiring(), {}):
        f"{task.label} {task.outcome} {task.error} {len(task.questions)}".encode()


def paths(data):
    """A path is read or refused, and one that is read can be written and read again."""
    text = data.decode("utf-8", "surrogateescape")
    for path in ((text,), ("a", text, 0)):
        assert parse_path(format_path(path)) == path
    try:
        path = parse_path(text)
        assert parse_path(format_path(path)) == path
        value_at(_STATE, path)
    except InspectorError as error:
        safe(str(error)).encode()
