"""What the replay form opens with: its fields filled in, and the question or the value that it is about."""

import json
from typing import NamedTuple

from inspector.codec.lookup import value_at
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.thread import Thread
from inspector.render.documents import copied_text
from inspector.render.entries import Entry, paragraph, text_lines
from inspector.render.text import line
from inspector.replay.approvals import approval_of
from inspector.replay.project import nearby_project
from inspector.replay.questions import Question, addressed, asked_at
from inspector.replay.trail import trail_to
from inspector.support.errors import listing
from inspector.support.paths import format_path, parse_path
from inspector.tui.replay_settings import Form

_LONGEST_INLINE = 20_000
_MOST_LINES = 40
_MOST_ARGUMENT_LINES = 3
_MOST_OTHER_QUESTIONS = 5


class Opening(NamedTuple):
    # The texts that take the place of the form's.
    filled: dict[str, str]
    subject: list[Entry]


def opening_of(form: Form, thread: Thread, width: int) -> Opening:
    filled, subject = _edited_value(form, thread, width) if form.texts.get("path") else _questions(form, thread, width)
    project = None if form.texts.get("graph") else nearby_project(form.database.store.name)
    if project and project.graphs:
        filled["graph"] = next(iter(project.graphs))
        subject += paragraph("offered", f"langgraph.json offers {listing(list(project.graphs), 12)}.", "dim", width)
    return Opening(filled, subject)


def _edited_value(form: Form, thread: Thread, width: int) -> Opening:
    if "value" in form.texts:
        return Opening({}, [])
    path = parse_path(form.texts["path"])
    value = value_at(thread.channels(form.key), path)[0]
    if {"name", "args", "id"} <= value.fields.keys():  # of a tool call, it is the arguments that one changes
        path, value = (*path, "args"), value.fields["args"]
    filled = {"path": format_path(path)}
    if value.size >= _LONGEST_INLINE:
        return Opening(filled, paragraph("long", "The value is too long for a line. ^o opens it.", "", width))
    filled["value"] = json.dumps(to_plain(value), ensure_ascii=False)
    return Opening(filled, [Entry("now", (f"{filled['path']} is now", "strong")), *_value_lines(value, width)])


def _questions(form: Form, thread: Thread, width: int) -> Opening:
    trail = trail_to(thread, form.key)
    asked = addressed(asked_at(thread, trail), form.texts.get("to"), trail)
    if not asked:
        return Opening({}, [])
    entries = _question_entries(asked[0], width)
    if others := [question.asker for question in asked[1:]]:
        also = f"Also asking: {listing(others, _MOST_OTHER_QUESTIONS)}. To answer one of those, press a on its row."
        entries += paragraph("others", also, "dim", width)
    return Opening({}, entries)


def _question_entries(question: Question, width: int) -> list[Entry]:
    entries = paragraph("asker", f"{question.asker} asks", "strong", width)
    approval = approval_of(question.value)
    if approval is None:
        return entries + _asked_lines(question.value, width)
    for number, call in enumerate(approval.calls):
        text = f"{call.name} {json.dumps(call.args, ensure_ascii=False)}"
        shown = text_lines(text, width - 2, _MOST_ARGUMENT_LINES, Entry("call", "", in_full=[text].copy), "node")
        entries += [Entry((number, part.key), part.label(False), in_full=part.in_full) for part in shown]
        if call.allowed:
            entries += paragraph(("allowed", number), f"  allows {', '.join(call.allowed)}", "", width)
    entries += paragraph("how", approval.how_to_answer, "good", width)
    return entries + (paragraph("edit", approval.how_to_edit, "dim", width) if approval.how_to_edit else [])


def _asked_lines(value: Value, width: int) -> list[Entry]:
    """Field by field, so that a text to approve reads as text and not as JSON."""
    if not 0 < len(value.fields) <= _MOST_LINES:
        return _value_lines(value, width)
    entries = []
    for name, field in value.fields.items():
        entries.append(Entry(("field", name), (str(name)[:width], "key"), value=field))
        entries += [
            Entry((name, row.key), line("  ", row.label(False)), value=field) for row in _value_lines(field, width - 2)
        ]
    return entries


def _value_lines(value: Value, width: int) -> list[Entry]:
    return list(text_lines(copied_text(value), width, _MOST_LINES, Entry("value", "", value=value)))
