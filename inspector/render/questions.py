"""An interrupt's question, as someone about to answer it should see it."""

import json

from inspector.codec.value import Value
from inspector.render.documents import copied_text
from inspector.render.entries import Entry, paragraph, text_lines
from inspector.render.text import line
from inspector.replay.approvals import approval_of
from inspector.replay.questions import Question

_MOST_LINES = 40
_MOST_ARGUMENT_LINES = 3


def question_entries(question: Question, width: int) -> list[Entry]:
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
        return value_lines(value, width)
    entries = []
    for name, field in value.fields.items():
        entries.append(Entry(("field", name), (str(name)[:width], "key"), value=field))
        entries += [
            Entry((name, row.key), line("  ", row.label(False)), value=field) for row in value_lines(field, width - 2)
        ]
    return entries


def value_lines(value: Value, width: int) -> list[Entry]:
    return list(text_lines(copied_text(value), width, _MOST_LINES, Entry("value", "", value=value)))
