"""Finding text in everything a thread ever held."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.diff.comparison import Writers
from inspector.analysis.provenance.appearances import (
    CallName,
    Leaf,
    first_appearances,
    leaves,
    may_matter,
    with_its_task,
)
from inspector.analysis.provenance.recorded import RecordedValues
from inspector.codec.channels import ERROR
from inspector.codec.value import Scalar, Value
from inspector.history.namespaces import without_ids
from inspector.history.subagents import graph_name
from inspector.history.thread import Thread
from inspector.history.unreadable import checked
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import Path

if TYPE_CHECKING:
    from inspector.store.sqlite.recording import Recording

_CONTEXT = 60
_PATIENCE_SECONDS = 5
_LONGEST_PATTERN = 10_000
# Text that every encoding stores as itself. Digits and hex may be a number or a UUID, which are stored otherwise.
_STORED_AS_TYPED = re.compile(r"(?=.*[g-su-y])[a-z0-9 _@,;!?()=-]+", re.IGNORECASE | re.ASCII)
# The letters outside ASCII that equal one inside it when case is ignored, in UTF-8 and as JSON escapes them.
_TWINS = {
    letter: [spelt for twin in twins for spelt in (twin.encode(), twin.encode("unicode_escape"))]
    for letter, twins in {"i": "\u0130\u0131", "k": "\u212a", "s": "\u017f"}.items()
}
_WORDS_FOR_VALUES = "true false none infinity nan days utc"


class Hit(Struct, frozen=True):
    key: Key
    step: int | None
    where: str
    path: Path
    nodes: list[str]
    # The match, between the text before and after it.
    excerpt: tuple[str, str, str]
    # What to call the subgraph, and the tool whose task made the write.
    graph: str = ""
    tool: str | None = None
    call: CallName | None = None


class Query:
    """Text is matched as it is, and a regular expression as Python reads it. Both ignore case unless told not to."""

    def __init__(self, typed: str, is_regex: bool = False, match_case: bool = False) -> None:
        if not typed or len(typed) > _LONGEST_PATTERN:
            raise InspectorError(f"Give the text to look for, in 1 to {_LONGEST_PATTERN:,} characters.")
        self._options: dict[str, Any] = {}
        self._pattern: Any
        if is_regex:
            import regex  # unlike `re`, it can time out, and lets other threads run while it matches

            try:
                self._pattern = regex.compile(typed, regex.MULTILINE | (0 if match_case else regex.IGNORECASE))
            except (regex.error, RecursionError, OverflowError) as error:
                raise InspectorError(
                    f"'{typed}' is not a regular expression: {error}. Escape the sign with \\."
                ) from None
            self._options = {"timeout": _PATIENCE_SECONDS, "concurrent": True}
        else:
            self._pattern = re.compile(re.escape(typed), 0 if match_case else re.IGNORECASE)
        words = re.findall("[a-z]+", typed.lower())
        is_stored_as_typed = _STORED_AS_TYPED.fullmatch(typed) and any(word not in _WORDS_FOR_VALUES for word in words)
        self._needle = typed.lower().encode() if is_stored_as_typed and not is_regex else None
        self._twins = [twin for letter, twins in _TWINS.items() if letter in typed.lower() for twin in twins]

    @property
    def can_screen(self) -> bool:
        return self._needle is not None

    def may_be_in(self, stored: bytes) -> bool:
        if self._needle is None:
            return True
        lowered = stored.lower()
        return self._needle in lowered or any(twin in lowered for twin in self._twins)

    def excerpt(self, text: str) -> tuple[str, str, str] | None:
        """Around the first match."""
        return _new_match(self, text, None) if next(self.matches(text), None) else None

    def matches(self, text: str) -> Iterator[Any]:
        try:
            yield from (match for match in self._pattern.finditer(text, **self._options) if match.end() > match.start())
        except TimeoutError:
            raise InspectorError(
                f"The expression took over {_PATIENCE_SECONDS} seconds on one value. Avoid nested repeats "
                "such as (a+)+."
            ) from None


def search(threads: Iterable[Thread], query: Query, recorded: "RecordedSearch | None" = None) -> Iterator[Hit | None]:
    """One hit for each distinct matching value of a thread. None marks the end of a thread, for showing progress."""
    for thread in threads:
        in_calls = recorded.hits(thread.id, thread) if recorded else {}
        # Each matching text, and the channels it was reported in.
        seen: dict[int, set[object]] = {}
        is_ruled_out = query.can_screen and not may_matter(thread, query.may_be_in)
        writers, keys = _writers_in(thread), checked(thread, thread.oldest_first())
        for leaf in () if is_ruled_out else first_appearances(thread, query.may_be_in, keys):
            is_state = leaf.where == "state"
            texts = [(_text_of(leaf.value), _text_of(leaf.before))]
            if is_state and len(leaf.path) > 1 and not leaf.is_in_message and leaf.before is None:
                texts.append((leaf.path[-1] if isinstance(leaf.path[-1], str) else None, None))
            for text, before in texts:
                # An error is written again by each graph that it passes through, and the outermost row is read first.
                mark = hash((text, leaf.key.ns) if leaf.where == "write" and leaf.path[0] == ERROR else text)
                channels = seen.get(mark)
                if text is None or (channels is not None and (not is_state or leaf.path[0] in channels)):
                    continue
                excerpt = _new_match(query, text, before)
                if excerpt or (before and hash(before) in seen):  # an edit of a reported text is in a write row too
                    seen.setdefault(mark, set()).update(leaf.path[:1])
                if excerpt:
                    nodes = writers(leaf.key).of(str(leaf.path[0])) if is_state else []
                    yield _with_call(_hit(thread, with_its_task(thread, leaf), excerpt, nodes), in_calls.get(mark))
                    break
        yield from (hit for mark, hit in in_calls.items() if mark not in seen)
        yield None


class RecordedSearch:
    """In a recording's own tables. A value is read once for a thread, and not again if it had no match."""

    def __init__(self, recording: "Recording", query: Query) -> None:
        self._recording, self._query = recording, query
        self._unsearched = set(recording.thread_ids())
        self._no_match: set[int] = set()
        self.skipped = 0

    def hits(self, thread_id: str, thread: Thread | None) -> dict[int, Hit]:
        """By a hash of the text."""
        self._unsearched.discard(thread_id)
        recorded, found = RecordedValues(self._recording, thread_id, thread), dict[int, Hit]()
        for root in recorded.roots(but=self._no_match):
            for mark, leaf, text in self._texts(root):
                if mark not in found and (excerpt := _new_match(self._query, text, None)):
                    found[mark] = _hit(thread, leaf, excerpt, [])
        self._no_match.update(() if found else recorded.ids)
        self.skipped += recorded.skipped
        return found

    def without_checkpoints(self) -> Iterator[Hit]:
        """Once every thread that has a checkpoint has been searched."""
        for thread_id in sorted(self._unsearched):
            yield from self.hits(thread_id, None).values()

    def _texts(self, root: Leaf) -> Iterator[tuple[int, Leaf, str]]:
        if root.where == "error":
            # One error is stored for its call, its task and its run, each time with more frames.
            mark = hash((root.value.text_field("type"), root.value.text_field("message")))
            for name, where in (("message", "error"), ("traceback", "traceback")):
                if text := root.value.text_field(name):
                    yield mark, root._replace(where=where, path=("error", name)), text
        elif root.where != "command":  # it is every thread's
            for leaf in leaves(root, self._query.may_be_in):
                if (text := _text_of(leaf.value)) is not None:
                    yield hash(text), leaf, text
                for depth, part in enumerate(() if leaf.is_in_message else leaf.path[1:], 2):
                    if isinstance(part, str):
                        yield hash(part), leaf._replace(path=leaf.path[:depth]), part


def _writers_in(thread: Thread) -> Callable[[Key], Writers]:
    """The hits of one step come together."""
    return lru_cache(maxsize=1)(lambda key: Writers(thread, thread.step(key)))


def _with_call(hit: Hit, recorded: Hit | None) -> Hit:
    """A text that a node saved is one hit, which also names the call that gave it to the node."""
    gave_it = recorded and recorded.where in ("reply", "result") and set(recorded.nodes) & set(hit.nodes)
    return replace(hit, call=recorded.call) if recorded and gave_it else hit


def _text_of(value: Value | None) -> str | None:
    shape = value.open() if value else None
    return str(shape.value) if isinstance(shape, Scalar) and shape.value is not None else None


def _new_match(query: Query, text: str, before: object) -> tuple[str, str, str] | None:
    """The first match that the earlier text did not already have."""
    old = Counter(match[0] for match in query.matches(before)) if isinstance(before, str) else Counter()
    for match in query.matches(text):
        old[match[0]] -= 1
        if old[match[0]] < 0:
            start, end = match.span()
            ahead = ("…" if start > _CONTEXT else "") + text[max(start - _CONTEXT, 0) : start]
            return ahead, match[0][:200], text[end : end + _CONTEXT] + ("…" if len(text) > end + _CONTEXT else "")
    return None


def _hit(thread: Thread | None, leaf: Leaf, excerpt: tuple[str, str, str], writers: list[str]) -> Hit:
    tool = leaf.call.name if leaf.call and leaf.call.kind == "tool" else leaf.tool
    nodes = [leaf.node] if leaf.node else list(dict.fromkeys(writers))
    step = thread.outline(leaf.key).step if thread and leaf.key in thread else None
    graph = graph_name(thread, leaf.key.ns) if thread else without_ids(leaf.key.ns)
    return Hit(leaf.key, step, leaf.where, leaf.path, nodes, excerpt, graph, tool, leaf.call)
