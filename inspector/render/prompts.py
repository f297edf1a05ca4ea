"""What a model was sent, as a conversation, and how it differs from what it was sent before."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import groupby
from typing import NamedTuple

from rich.text import Text

from inspector.analysis.calls.call import Call, Prompt
from inspector.analysis.calls.changes import prompt_changes, tools_by_name
from inspector.analysis.diff.values import Change
from inspector.api.calls import ThreadCalls
from inspector.codec.messages import role_of
from inspector.codec.value import Value
from inspector.render.changes import change_entry
from inspector.render.documents import document
from inspector.render.entries import INDENT, Copied, Entry, ValueEntry, text_lines
from inspector.render.previews import ROLE_STYLES, preview
from inspector.render.text import line, width_of
from inspector.render.transcript import message_body, message_in_full
from inspector.support.units import count, format_size

# A longer run of messages that were sent before is folded into one line.
_MOST_OLD_LISTED = 3
_MOST_OPEN = 8
_MOST_CHANGES = 200
_TEXT_LINES = 12
_MARKS = {"added": ("+ ", "good"), "changed": ("~ ", "warning"), "moved": ("↕ ", "number")}


class Room(NamedTuple):
    width: int
    # For a command, where nothing can be unfolded: the system prompt, what is new and the response are shown whole.
    is_whole: bool = False

    @property
    def lines(self) -> int:
        return 1 << 30 if self.is_whole else _TEXT_LINES

    @property
    def inner(self) -> "Room":
        return self._replace(width=self.width - INDENT)


def prompt_entries(
    prompt: Prompt, calls: ThreadCalls, call: Call, room: Room, copied: Copied | None
) -> Iterator[Entry]:
    """It reads the previous call's prompt."""
    previous = calls.previous(call)
    before = previous and previous.prompt()
    changes = prompt_changes(before, prompt) if before else []
    if previous and before:
        yield _changes(previous, call, prompt, changes, room.width, copied)
    yield from _conversation(prompt.messages, _marks(changes) if before else None, room, copied)
    if tools := tools_by_name(prompt):
        yield Entry(
            "tools",
            line(("tools", "key"), "  ", ", ".join(tools)[:500]),
            value=prompt.tools,
            children=lambda: (_tool(name, tool) for name, tool in tools.items()),
        )
    elif prompt.tools and prompt.tools.shape.type_name:
        yield ValueEntry("tools", prompt.tools, None)
    if prompt.parameters:
        yield ValueEntry("parameters", prompt.parameters, None)


def prompt_in_full(prompt: Prompt) -> Iterator[str | Text]:
    for place, message in enumerate(prompt.messages):
        yield from ("", line(("── ", "strong"), _role(message), (f"  [{place}]", "dim")))
        if not message.is_text and role_of(message):
            yield from list(message_in_full(message, as_stored=False))[1:]
        else:
            yield document(message)
    for name, value in (("tools", prompt.tools), ("parameters", prompt.parameters)):
        if value and value.has_parts:
            yield from ("", line((f"── {name}", "strong")), document(value))


def said_entry(key: Hashable, name: Text, message: Value, room: Room, is_wanted: bool, note: str = "") -> Entry:
    """A message or a plain text. If it `is_wanted`, it starts open unless one line holds it."""
    is_message = not message.is_text and role_of(message)
    if not is_message and not message.is_text:
        return ValueEntry(str(key), message, None)
    return _Said(key, name, message, room, is_wanted, note)


class _Said(Entry):
    def __init__(self, key: Hashable, name: Text, message: Value, room: Room, is_wanted: bool, note: str) -> None:
        self._message, self._room = message, room.inner
        super().__init__(
            key,
            name,
            note=line((note, "dim")),
            value=message,
            children=self._body,
            in_full=None if message.is_text else lambda: message_in_full(message),
        )
        if is_wanted:
            shown = self.label(False).plain
            self.starts_open = width_of(shown) + len(note) >= room.width or "↵" in shown or "…" in shown

    def label(self, is_open: bool) -> Text:
        name = super().label(is_open)
        if is_open:
            return name
        shown = preview(self._message)
        return line(name, "  ", shown if self._message.is_text else shown[shown.plain.find("  ") + 2 :])

    def _body(self) -> Iterator[Entry]:
        width, lines = self._room.width, self._room.lines
        if (text := self._message.text_start((lines + 1) * width)) is not None:
            return text_lines(text, width, lines, self)
        return message_body(self._message, self, width, lines=lines)


def _conversation(
    messages: list[Value], marks: dict[int, str] | None, room: Room, copied: Copied | None
) -> Iterator[Entry]:
    """`marks` says which are new or changed. With no earlier prompt, the last few stand out."""
    places = range(len(messages))
    new = places if marks is None else sorted(marks)
    wanted = set(new if room.is_whole else new[-_MOST_OPEN:])
    system = {place for place in places[:_MOST_OLD_LISTED] if _is_system(messages[place])}

    def entry(place: int, within: Room) -> Entry:
        mark = _MARKS.get((marks or {}).get(place, ""), "")
        # A system prompt may fill the pane, and the changes above it say what is new in it.
        is_wanted = room.is_whole if place in system else place in wanted
        return said_entry(f"[{place}]", line(mark, _role(messages[place])), messages[place], within, is_wanted)

    def folded(run: list[int]) -> Entry:
        is_old = marks is not None and not any(place in marks for place in run)
        return Entry(
            ("messages", run[0]),
            (count(len(run), "message") + (", as before" if is_old else ""), "dim"),
            note=line((format_size(sum(messages[place].size for place in run)), "dim")),
            children=lambda: (entry(place, room.inner) for place in run),
            in_full=lambda: (part for place in run for part in prompt_in_full(Prompt([messages[place]], None, None))),
            copied=copied,
        )

    for stands_out, group in groupby(places, lambda place: place in wanted or place in system):
        run = list(group)
        yield from (
            (entry(place, room) for place in run) if stands_out or len(run) <= _MOST_OLD_LISTED else [folded(run)]
        )


def _marks(changes: list[Change]) -> dict[int, str]:
    marks: dict[int, str] = {}
    for change in changes:
        path = change.path
        op = "changed" if len(path) > 2 else change.op
        if path[0] == "messages" and len(path) > 1 and isinstance(path[1], int) and op != "removed":
            marks.setdefault(path[1], op)
    return marks


def _changes(
    previous: Call, call: Call, prompt: Prompt, changes: list[Change], width: int, copied: Copied | None
) -> Entry:
    # Messages that were only added are marked in the conversation.
    listed = [change for change in changes if (change.path[0], len(change.path), change.op) != ("messages", 2, "added")]
    facts = _summary(prompt, changes) + ([f"model was {previous.name[:60]}"] if previous.name != call.name else [])
    if (previous.key, previous.node) == (call.key, call.node):
        since = "the last call"
    else:
        since = "an earlier step" if previous.step is None else f"step {previous.step}"
        since += f" ({previous.node})" if previous.node != call.node else ""
        since += " of another run" if previous.key.ns != call.key.ns else ""
    label = line(
        (f"since {since}: ", "dim"),
        (", ".join(facts) or "the same request", "warning" if listed or not facts else "good"),
    )

    def children() -> Iterator[Entry]:
        for change in listed[:_MOST_CHANGES]:
            yield change_entry([], change, 0, width - INDENT, starts_open=len(listed) <= _MOST_OLD_LISTED)
        if len(listed) > _MOST_CHANGES:
            yield Entry("cut", (f"… and {count(len(listed) - _MOST_CHANGES, 'more change')}", "dim"))

    is_same_node = (previous.node, previous.key.ns) == (call.node, call.key.ns)
    return Entry(
        "changes",
        label,
        children=children if listed else None,
        starts_open=is_same_node and len(listed) <= _MOST_OLD_LISTED,
        copied=copied,
    )


def _summary(prompt: Prompt, changes: list[Change]) -> list[str]:
    marks = _marks(changes)
    system = {place for place, op in marks.items() if op == "changed" and _is_system(prompt.messages[place])}
    counts = Counter(op for place, op in marks.items() if place not in system)
    counts["removed"] = sum((c.path[0], len(c.path), c.op) == ("messages", 2, "removed") for c in changes)
    facts = [f"+{count(counts['added'], 'message')}"] if counts["added"] else []
    for op in ("removed", "changed", "moved"):
        if counts[op]:
            facts.append(f"{counts[op]:,} {op}" if facts else f"{count(counts[op], 'message')} {op}")
    others = ["system"] * bool(system) + [
        part for part in ("tools", "parameters") if any(c.path[0] == part for c in changes)
    ]
    return facts + ([f"{' and '.join(others)} changed"] if others else [])


def _tool(name: str, tool: Value) -> Entry:
    about = tool.fields.get("function", tool).fields.get("description")
    return Entry(
        name,
        line((name[:200], "strong"), "  ", ((about and about.text_start(200)) or "", "dim")),
        value=tool,
        children=lambda: ValueEntry(name, tool, None).children,
    )


def _is_system(message: Value) -> bool:
    return not message.is_text and role_of(message) == "system"


def _role(message: Value) -> tuple[str, str]:
    role = "text" if message.is_text else role_of(message) or "value"
    return role[:20], ROLE_STYLES.get(role, "strong")
