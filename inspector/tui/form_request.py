"""What was typed into the replay form, as a request."""

from inspector.history.thread import Thread
from inspector.replay.request import Request, edit_of, parse_config, parse_json
from inspector.support.errors import InspectorError
from inspector.support.paths import Path, parse_path
from inspector.tui.replay_settings import Form


def request_of(form: Form, thread: Thread) -> Request:
    path, value, answer, context = (form.texts[name] for name in ("path", "value", "answer", "context"))
    if value and not path:
        raise InspectorError("Name the field that the value is for, or clear the value.")
    return Request(
        (edit_of(path, value, thread.channels(form.key), form.through_reducer),) if path else (),
        (parse_json(answer, "The answer", text_is_fine=True),) if answer else (),
        form.texts.get("to") if answer else None,
        *_stop(form.texts["stop"]),
        parse_json(context, "The context") if context else None,
        parse_config(form.texts["config"]),
    )


def _stop(typed: str) -> tuple[int | None, str | None, Path | None]:
    """After so many steps, before a node, or once a field changes."""
    word, _, rest = typed.partition(" ")
    if typed in ("", "end"):
        return None, None, None
    if typed == "step":
        return 1, None, None
    if word.isdecimal() and len(word) < 9:
        if not int(word):
            raise InspectorError("A run takes at least 1 step. Leave Stop empty to run to the end.")
        return int(word), None, None
    if word == "change" and rest:
        return None, None, parse_path(rest)
    return None, rest if word in ("before", "until") and rest else typed, None
