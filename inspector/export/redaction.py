"""Masking secrets and named fields in every copy: in the state, writes, Sends, metadata and inside longer texts."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec
from xxhash import xxh3_128_digest

from inspector.analysis.provenance.recorded import RecordedValues
from inspector.analysis.provenance.tracking import Tracker
from inspector.analysis.secrets.detection import MASK, Secret
from inspector.analysis.secrets.spellings import spellings
from inspector.codec.blobs import encrypt_with_environment_key, read_blob
from inspector.codec.channels import SENDS, START, is_routing
from inspector.codec.messages import role_of
from inspector.codec.pickled import Pickled
from inspector.codec.rewriting import FieldFilter, Rewriter
from inspector.codec.value import DAMAGE, ENCRYPTED, Encoded, Fields, Items, Opaque, Scalar, Value
from inspector.export.recorded_paths import EVERY, PLACES, matching, other_versions, recorded_at
from inspector.history.outline import sends_of
from inspector.history.thread import Thread
from inspector.store.sqlite.recording_copy import CannotMask
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.support.paths import Path, format_path

if TYPE_CHECKING:
    from inspector.export.placeholders import Placeholders

# A shorter text turns up inside others by chance, so it is masked only where it is a whole value.
_SHORTEST_INSIDE = 4
_NOT_A_VALUE = b"\xc1"  # neither msgpack nor JSON
_SHORTEST_KEY = 8
_SHORTEST_NUMBER_INSIDE = 5
_LONGEST_INTEGER = 20
# Without these words a message is not one, and LangGraph could not open the copy.
_STRUCTURAL = {
    "type": {"human", "ai", "tool", "system", "chat", "function", "remove", "tool_call", "invalid_tool_call"}
    | {"text", "image", "image_url", "audio", "file", "thinking", "reasoning", "tool_use", "tool_result"},
    "role": {"human", "user", "ai", "assistant", "tool", "system", "developer", "function"},
    "status": {"success", "error"},
}
_ABOUT_A_MESSAGE = frozenset({*_STRUCTURAL, "id", "tool_call_id", "name", "usage_metadata", "response_metadata"})
# Inside a message, these hold the application's own data, whatever its fields are called.
_FREE_FORM = frozenset({"args", "arguments", "input", "artifact"})
_AROUND_A_SENDS_NODE = frozenset({SENDS, "pending_sends", "node", "args"})
_KEPT_METADATA = frozenset({"source", "step", "parents", "counters_since_delta_snapshot"})
# Reducers merge records by these, and a tool's result finds its call by one.
_IDS = frozenset({"id", "tool_call_id"})
# A pattern leaves these alone, or a message could lose a field, or have a text where it needs a number.
_FIELD_NAME = re.compile("[A-Za-z_]+")
_TOKEN_COUNT = re.compile("tokens$|^(cache_read|cache_creation|reasoning|audio)$")
# Stored as lists, whose equal members merge on loading. A JS Map is a list of pairs.
_SETS = frozenset({"builtins.set", "builtins.frozenset", "Set", "Map"})
_MAY_BE_A_SET = re.compile(rb"[sS]et|Map")
_TYPE_NAME_WITHIN = 120
# Early savers end a channel's version with the MD5 of its value, which would confirm a guess.
_HASH_IN_A_VERSION = re.compile(rb"(?<=\d{32}\.)[0-9a-f]{32}")
# The values that the recorder composes, and which of their fields may change. Node names stay, as they do elsewhere.
_OWN_RECORDS: dict[str, FieldFilter | None] = {
    "command": None,
    "dropped_keys": None,
    "error": None,
    "graph": lambda name, _: name != "shape",
    "process": lambda name, _: name != "versions",
}


class CannotRedact(InspectorError):
    pass


class Redaction:
    """With `strict`, a row that cannot be looked into is refused. Reports only label such a row."""

    def __init__(
        self,
        thread: Thread,
        recorded: RecordedValues | None,
        secrets: Sequence[Secret],
        paths: Sequence[Path],
        strict: bool,
        may_lack_paths: bool = False,
        placeholders: "Placeholders | None" = None,
    ) -> None:
        self._placeholders = placeholders
        self._strict, self._may_lack_paths = strict, may_lack_paths
        # The paths that no step has.
        self.unseen: list[Path] = []
        self._secrets = {secret.text for secret in secrets}
        self._texts: set[str] = set()
        self._others: set[tuple[str | None, bytes]] = set()
        # The same numbers in other encodings.
        self._twins: set[tuple[str | None, bytes]] = set()
        # The keys and set members under the paths, which are numbered wherever they stand. Each is a text or a digest.
        self._distinct: set[str | bytes] = set()
        self._numbers: dict[str | bytes, int] = {}
        for path in paths:
            self._gather(thread, recorded, path)
        self.count = len(self._secrets | self._texts) + len(self._others)
        self._others |= self._twins
        inside = {text for text in self._texts if len(text) >= _SHORTEST_INSIDE} | self._secrets
        self._inside = sorted({spelled for text in inside for spelled in spellings(text)}, key=len, reverse=True)
        self._nodes = set(_nodes_sent_to(thread))
        self._rewriter = _SetAwareRewriter(self)
        self._of_texts = Rewriter(_TextMasks(self))

    def text(self, text: str, name: str | None, is_member: bool = False) -> str:
        kept = self._nodes if name in _AROUND_A_SENDS_NODE else _STRUCTURAL.get(name or "", ())
        if text in kept and text not in self._secrets:
            return text
        is_name = is_member or name in _IDS or text in self._distinct
        masked = MASK if text in self._texts else self._masked(text, is_name)
        return self._numbered(masked, text) if is_name else masked

    def key(self, text: str) -> str:
        is_data = not text.isidentifier() and (len(text) >= _SHORTEST_KEY or text in self._texts)
        masked = self._masked(text, is_name=True) if is_data or text in self._secrets else text
        if masked == text and self._placeholders and not _FIELD_NAME.fullmatch(text):
            masked = self._placeholders.name(text)
        return self._numbered(masked, text)

    def binary(self, data: bytes, is_member: bool = False) -> bytes:
        masked = self._replaced(data.decode(errors="surrogateescape"), is_member).encode(errors="surrogateescape")
        return (
            masked + self._number(xxh3_128_digest(data)).encode() if is_member and MASK.encode() in masked else masked
        )

    def whole(self, value: Value, name: str | None, is_member: bool = False) -> str | None:
        is_masked = self._others and ((name, value.digest) in self._others or (None, value.digest) in self._others)
        if not is_masked:
            if self._placeholders and value.size <= _LONGEST_INTEGER and not _TOKEN_COUNT.search(name or ""):
                return self._placeholders.number(value.primitive, is_member or name in _IDS)
            return None
        return (
            MASK + self._number(value.digest) if is_member or name in _IDS or value.digest in self._distinct else MASK
        )

    def rewrite(self, column: str, tag: str | None, blob: bytes) -> bytes:
        stop_if_cancelled()
        channel = column.removeprefix("value:")
        if column != channel and is_routing(channel):
            return blob
        value = read_blob(tag, blob)
        try:
            masked = self._rewritten(column, channel, value)
        except (*DAMAGE, RecursionError) as error:
            if self._strict:
                raise _refusal(error) from None
            if isinstance(value.shape, Opaque) and value.shape.type_name == ENCRYPTED:
                return blob
            # A report would show the row's sound parts, or a dump of its bytes.
            masked = _NOT_A_VALUE.ljust(len(blob), b"\0")
        return encrypt_with_environment_key(masked) if tag and "+" in tag else masked

    def recorded(self, use: str, tag: str | None, blob: bytes) -> bytes:
        """A value of a recording. One that is damaged is left out, since no step needs it."""
        stop_if_cancelled()
        value = read_blob(tag, blob)
        if not isinstance(value, Encoded) and isinstance(shape := value.shape, Opaque) and shape.type_name == ENCRYPTED:
            if self._strict:
                raise _refusal(f"{ENCRYPTED}; {shape.reason}")
            return blob
        try:
            if isinstance(value, Encoded) and use in _OWN_RECORDS:
                if not value.has_parts:
                    raise CannotMask
                fields = _OWN_RECORDS[use]
                masked = self._of_texts.rewrite_fields(value, fields) if fields else self._of_texts.rewrite(value)
            elif isinstance(value, Encoded):
                masked = self._rewriter.rewrite(value)
            else:
                masked = self._rewritten(use, use, value)
        except (*DAMAGE, RecursionError):
            raise CannotMask from None
        return encrypt_with_environment_key(masked) if tag and "+" in tag else masked

    def _rewritten(self, column: str, channel: str, value: Value) -> bytes:
        if isinstance(value, Pickled):
            raise ValueError("a pickle, which lgi can read but not write")
        if not isinstance(value, Encoded):
            shape = value.shape
            if isinstance(shape, Opaque) and shape.reason:
                raise ValueError(f"{shape.type_name}; {shape.reason}")
            data = bytes(shape.data) if isinstance(shape, Opaque) else b""
            return MASK.encode() if data and (None, xxh3_128_digest(data)) in self._others else self.binary(data)
        if column == "checkpoint":
            masked = self._rewriter.rewrite_fields(value, _checkpoint_fields)
            versions = value.fields.get("channel_versions")
            has_hashes = isinstance(versions, Encoded) and _HASH_IN_A_VERSION.search(versions.raw)
            return _HASH_IN_A_VERSION.sub(b"0" * 32, masked) if has_hashes else masked
        if column == "metadata":
            return self._rewriter.rewrite_fields(value, lambda name, _: name not in _KEPT_METADATA)
        return self._rewriter.rewrite(value, channel) if _is_data(channel, value) else bytes(value.raw)

    def _numbered(self, masked: str, original: str) -> str:
        """A text that was stored with a mask in it is numbered too, or it could equal another's mask."""
        return masked + self._number(original) if MASK in masked else masked

    def _number(self, original: str | bytes) -> str:
        """By the order of meeting, so that it says nothing about the value. A hash would confirm a guess."""
        return f"#{self._numbers.setdefault(original, len(self._numbers) + 1)}"

    def _masked(self, text: str, is_name: bool) -> str:
        if len(text) >= _SHORTEST_INSIDE and text in self._texts:
            return MASK  # or each key of a large map would be searched for all the others
        return self._replaced(text, is_name)

    def _replaced(self, text: str, is_name: bool) -> str:
        if self._placeholders and (masked := self._placeholders.masked(text, self._inside, is_name)):
            return masked
        for hidden in self._inside:
            if hidden in text:
                text = text.replace(hidden, MASK)
        return text

    def _gather(self, thread: Thread, recorded: RecordedValues | None, path: Path) -> None:
        """A channel comes before a place of the recording that has the same name."""
        if not path or not isinstance(path[0], str):
            raise InspectorError(
                "A path to redact starts with a channel, such as profile.email or messages[*].content."
            )
        seen: set[bytes] = set()
        name = next(part for part in reversed(path) if isinstance(part, str) and part != EVERY)
        may_be_recorded = recorded is not None and path[0] in PLACES
        # Of the messages that the path leads through or to.
        ids: set[str] | None = set() if recorded else None
        try:
            for value in _ever_held(thread, path, ids):
                self._add(value, name, seen, False)
        except InspectorError:  # an index that the last step lacks
            if not (may_be_recorded or self._may_lack_paths):
                raise
        if recorded:
            for value in other_versions(recorded, ids or set(), path[2:]) if seen else recorded_at(recorded, path):
                self._add(value, name, seen, False)
        if not seen and self._may_lack_paths:
            self.unseen.append(path)
        elif not seen:
            raise InspectorError(
                f"No step of '{thread.id}' has {format_path(path)}, so nothing would be masked. Check the path."
            )

    def _add(self, value: Value, name: str, seen: set[bytes], is_in_message: bool) -> None:
        if value.digest + name.encode() in seen:
            return
        seen.add(value.digest + name.encode())
        shape = value.open()
        if isinstance(shape, Opaque):
            self._others |= {(None, value.digest), (None, xxh3_128_digest(shape.data))}
        elif isinstance(shape, Scalar):
            text = "" if shape.value is None else str(shape.value)
            if isinstance(shape.value, str) or (
                len(text) >= _SHORTEST_NUMBER_INSIDE and not isinstance(shape.value, bool)
            ):
                self._texts |= {text} - {""}
            if text and (shape.type_name or not isinstance(shape.value, str)):  # a small number only under its own name
                under = None if shape.type_name or len(text) > _SHORTEST_NUMBER_INSIDE else name
                self._others.add((under, value.digest))
                if not shape.type_name:  # the config and the metadata are JSON, where the state is msgpack
                    self._twins.update((under, digest) for digest in _digests_of(shape.value))
        else:
            is_in_message = is_in_message or role_of(value) is not None
            for item in value.items:
                self._add(item, name, seen, is_in_message)
                if shape.type_name in _SETS:
                    self._distinct.add(item.text or item.digest)
            for inner, field in value.fields.items():
                if len(inner) >= _SHORTEST_INSIDE and not inner.isidentifier():  # data, and not a field's name
                    self._texts.add(inner)
                    self._distinct.add(inner)
                if not (is_in_message and inner in _ABOUT_A_MESSAGE):
                    self._add(field, inner, seen, is_in_message and inner not in _FREE_FORM)


class _MemberMasks:
    """The masks for what is inside a set, all of which are numbered."""

    def __init__(self, redaction: Redaction) -> None:
        self._redaction = redaction

    def text(self, text: str, name: str | None) -> str:
        return self._redaction.text(text, name, is_member=True)

    def key(self, text: str) -> str:
        return self._redaction.key(text)

    def binary(self, data: bytes) -> bytes:
        return self._redaction.binary(data, is_member=True)

    def whole(self, value: Value, name: str | None) -> str | None:
        return self._redaction.whole(value, name, is_member=True)


class _TextMasks(_MemberMasks):
    """For the recorder's own records, whose numbers are lines and process ids."""

    def text(self, text: str, name: str | None) -> str:
        return self._redaction.text(text, None)

    def whole(self, value: Value, name: str | None) -> None:
        return None


class _SetAwareRewriter(Rewriter):
    def __init__(self, redaction: Redaction) -> None:
        super().__init__(redaction)
        self._of_sets = Rewriter(_MemberMasks(redaction))

    def rewrite(self, value: Encoded, name: str | None = None) -> bytes:
        return self._of_sets.rewrite(value, name) if _is_set(value) else super().rewrite(value, name)


def _refusal(why: object) -> InspectorError:
    return CannotRedact(
        f"A row of this thread cannot be looked into, so it cannot be redacted: {why}. "
        "Export .json or .html, which show such a row only as a label."
    )


def _digests_of(number: object) -> Iterator[bytes]:
    yield xxh3_128_digest(json.dumps(number).encode())
    with suppress(OverflowError):
        yield xxh3_128_digest(msgspec.msgpack.encode(number))


def _is_set(value: Encoded) -> bool:
    if value.primitive_type or not _MAY_BE_A_SET.search(value.raw, 0, _TYPE_NAME_WITHIN):
        return False
    shape = value.open()
    return isinstance(shape, Items | Fields) and shape.type_name in _SETS


def _nodes_sent_to(thread: Thread) -> Iterator[str]:
    for key in thread.oldest_first():
        stop_if_cancelled()
        sends = [write.value for write in thread.writes(key) if write.channel == SENDS]
        sends += sends_of(thread.checkpoint(key)) if thread.outline(key).sends else ()
        yield from filter(None, (send.text_field("node") for send in sends))


def _ever_held(thread: Thread, path: Path, message_ids: set[str] | None) -> Iterator[Value]:
    """Everything that the path ever held, at any step and in any subgraph, or that a task or the input gave it.

    An index means that item as it is at the head, wherever it was before.
    """
    has_index = EVERY not in path and any(isinstance(part, int) for part in path)
    tracker = Tracker.latest(thread, thread.head(), path) if has_index else None
    channel, met = str(path[0]), set()
    for key in thread.oldest_first():
        stop_if_cancelled()
        values = thread.state(key).values
        given = thread.checkpoint(key).body.channels.get(START)
        written = [{write.channel: write.value} for write in thread.writes(key)]
        if tracker:
            yield from (entry.value for entry in [tracker.find(values)] if entry)
            holders = [values] if key == thread.head() else []
        else:
            holders = [values, given.fields if given and not given.is_text else {}, *written]
        for held in (holder[channel] for holder in holders if channel in holder):
            for item in matching(held, path[1:2]):
                if item.digest in met:  # a list is stored again at every step
                    continue
                met.add(item.digest)
                yield from () if tracker else matching(item, path[2:])
                if message_ids is not None and not item.is_text:
                    messages = item.items if len(path) == 1 else [item]
                    message_ids.update(filter(None, (each.text_field("id") for each in messages if role_of(each))))


def _is_data(channel: str, value: Value) -> bool:
    """Not a routing channel, nor one of the old kind that holds its node's name."""
    return not is_routing(channel) and not (value.size < 200 and value.text == channel)


def _checkpoint_fields(name: str, value: Encoded) -> "bool | FieldFilter":
    return _is_data if name == "channel_values" and value.fields else name == "pending_sends"
