"""What was typed into the replay form, as a request."""

from inspector.api.replay import ReplayRequest
from inspector.support.errors import InspectorError
from inspector.tui.replay_settings import Form


def request_of(form: Form) -> ReplayRequest:
    texts = form.texts
    if texts["value"] and not texts["path"]:
        raise InspectorError("Name the field that the value is for, or clear the value.")
    edits = [(texts["path"], texts["value"])] if texts["path"] else []
    return ReplayRequest(
        texts["graph"],
        texts["python"],
        () if form.through_reducer else edits,
        edits if form.through_reducer else (),
        [texts["answer"]] if texts["answer"] else (),
        texts.get("to") if texts["answer"] else None,
        *_stop(texts["stop"]),
        texts["context"] or None,
        texts["config"],
        form.withheld,
    )


def _stop(typed: str) -> tuple[int | None, str | None, str | None]:
    """After so many steps, before a node, or once a field changes."""
    word, _, rest = typed.partition(" ")
    if typed in ("", "end"):
        return None, None, None
    if typed == "step":
        return 1, None, None
    if word.isdecimal() and len(word) < 9:
        return int(word), None, None
    if word == "change" and rest:
        return None, None, rest
    return None, rest if word in ("before", "until") and rest else typed, None
