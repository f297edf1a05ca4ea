"""What the replay form opens with: its fields filled in, and the question or the value that it is about."""

from typing import NamedTuple

from inspector.api.recorded_code import RecordedCode, recorded_code
from inspector.api.replay_subject import can_go_offline, editable, offered_graphs, questions_at
from inspector.api.views import StepView
from inspector.render.entries import Entry, paragraph
from inspector.render.questions import question_entries, value_lines
from inspector.support.errors import listing
from inspector.support.paths import format_path, parse_path
from inspector.tui.form_request import LIVE, OFFLINE
from inspector.tui.replay_settings import Form

_LONGEST_INLINE = 20_000
_MOST_OTHER_QUESTIONS = 5


class Opening(NamedTuple):
    # The texts that take the place of the form's.
    filled: dict[str, str]
    subject: list[Entry]
    recorded: RecordedCode | None = None


def opening_of(form: Form, step: StepView, width: int) -> Opening:
    filled, subject, _ = _edited_value(form, step, width) if form.texts.get("path") else _questions(form, step, width)
    recorded = recorded_code(step)
    if "calls" not in form.texts:
        filled["calls"] = OFFLINE if can_go_offline(step) else LIVE
    if form.texts.get("graph") or (recorded and recorded.spec):
        return Opening(filled, subject, recorded)
    if recorded:
        why = f"The recording does not say how to load its graph: {recorded.why_no_spec}. Name it in Graph."
        subject += paragraph("no spec", why, "warning", width)
    if graphs := offered_graphs(step):
        filled["graph"] = graphs[0]
        subject += paragraph("offered", f"langgraph.json offers {listing(graphs, 12)}.", "dim", width)
    return Opening(filled, subject, recorded)


def _edited_value(form: Form, step: StepView, width: int) -> Opening:
    if "value" in form.texts:
        return Opening({}, [])
    found = editable(step, parse_path(form.texts["path"]))
    filled = {"path": format_path(found.path)}
    if found.value.size >= _LONGEST_INLINE:
        return Opening(filled, paragraph("long", "The value is too long for a line. ^o opens it.", "", width))
    filled["value"] = found.as_json()
    return Opening(filled, [Entry("now", (f"{filled['path']} is now", "strong")), *value_lines(found.value, width)])


def _questions(form: Form, step: StepView, width: int) -> Opening:
    asked = questions_at(step, form.texts.get("to"))
    if not asked:
        return Opening({}, [])
    entries = question_entries(asked[0], width)
    if others := [question.asker for question in asked[1:]]:
        also = f"Also asking: {listing(others, _MOST_OTHER_QUESTIONS)}. To answer one of those, press a on its row."
        entries += paragraph("others", also, "dim", width)
    return Opening({}, entries)
