"""What a path to redact reaches in a recording's own tables."""

from collections.abc import Iterator

from inspector.analysis.provenance.recorded import RecordedValues
from inspector.codec.messages import role_of
from inspector.codec.value import Value
from inspector.support.paths import Path

EVERY = "*"
# A path may start with one of these, as the paths of `lgi search` do.
PLACES = (
    *("prompt", "tools", "parameters", "reply", "arguments", "result", "error", "config", "context", "command"),
    *("store_request", "store_response"),
)


def matching(value: Value, path: Path) -> Iterator[Value]:
    if not path:
        yield value
    elif not value.is_text:
        part, items, fields = path[0], value.items, value.fields
        if part == EVERY:
            inner = [*items, *fields.values()]
        elif isinstance(part, int) and items:
            inner = items[part : part + 1 or None]
        else:
            inner = [fields[str(part)]] if str(part) in fields else []
        yield from (found for each in inner for found in matching(each, path[1:]))


def recorded_at(recorded: RecordedValues, path: Path) -> Iterator[Value]:
    if path[0] == "prompt" and path[1:2] not in ((), (EVERY,)):
        # A message is listed once, at its first index, and may have another in a later prompt.
        for value in recorded.messages_at(path[1]) if isinstance(path[1], int) else ():
            yield from matching(value, path[2:])
    elif path[0] in PLACES:
        for value in recorded.all_of(str(path[0])):
            yield from matching(value, path[2:] if path[0] == "prompt" else path[1:])


def other_versions(recorded: RecordedValues, ids: set[str], inside: Path) -> Iterator[Value]:
    """Middleware may cut or rewrite a message on its way to the model, which leaves it its id."""
    for leaf in recorded.roots() if ids else ():
        if not leaf.value.is_text and role_of(leaf.value) and leaf.value.text_field("id") in ids:
            yield from matching(leaf.value, inside)
