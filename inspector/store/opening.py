"""From what a user hands over, a path, a URL or a saver, to a Store."""

import os
import re
from typing import TypeAlias

from inspector.codec import limits
from inspector.store.protocol import Store
from inspector.store.registry import ANY_SAVER, NO_SCHEMAS, STORE_KINDS, open_with_plug_in
from inspector.store.sqlite.file import SqliteFile
from inspector.store.sqlite.store import SqliteStore, open_file
from inspector.support.errors import InspectorError, without_passwords

# A LangGraph saver, a Store, or whatever else a plug-in takes.
Saver: TypeAlias = object


def open_store(source: str | os.PathLike[str] | Saver, schema: str | None = None) -> Store:
    limits.max_value_bytes()  # a mistyped limit is reported now, and not in the middle of a value
    built_in = next((entry for entry in STORE_KINDS if entry.claims(source)), None)
    if built_in is not None:
        return built_in.opened(source, schema)
    faults: list[str] = []
    try:
        found = open_with_plug_in(source, schema)
        if isinstance(found, Store):
            return found
        if ANY_SAVER.claims(source):
            return ANY_SAVER.opened(source, schema)
        labels, faults = found
        return _unclaimed(source, schema, labels)
    except InspectorError as error:
        typed = [source] if isinstance(source, str) else []
        raise InspectorError(without_passwords(" ".join([str(error), *faults]), typed)) from None


def open_copy(path: str, original: Store) -> Store:
    """A file that `original.copy_to` wrote, which may be encrypted with a key that only the original has."""
    return SqliteStore(SqliteFile(path), original.cipher)


def pass_on_trust(original: Store, copy: str) -> None:
    """A finished copy of a recording may name code if its original may."""
    if recording := original.recording:
        from inspector.store import trust

        trust.pass_on(recording.path, recording.info().started_at, os.path.expanduser(copy))


def _unclaimed(source: object, schema: str | None, plug_in_labels: list[str]) -> Store:
    if schema is not None:
        raise InspectorError(NO_SCHEMAS)
    scheme = re.match(r"\s*([a-zA-Z][\w+.-]+://)", source) if isinstance(source, str) else None
    if not scheme and isinstance(source, str | os.PathLike):
        return open_file(source)  # which says what is wrong with the path
    what = f"a {scheme[1]} URL" if scheme else f"a {type(source).__name__}"
    *others, last = filter(None, [*(entry.label for entry in STORE_KINDS), *plug_in_labels, ANY_SAVER.label])
    raise InspectorError(f"lgi cannot read from {what}. Pass {', '.join(others)} or {last}.")
