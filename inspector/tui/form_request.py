"""What was typed into the replay form, as a request."""

import json
import re
from contextlib import suppress

from inspector.api.replay import OfflineRequest, ReplayRequest
from inspector.support.errors import InspectorError
from inspector.tui.replay_settings import Form, TypedEdit

LIVE, OFFLINE = "live", "offline"
_CALLS_WORD = re.compile(
    r"[\s,;]*(?:--)?(?:(?P<word>offline|loose|same[ -]answers)(?![^\s,;])|live[\s=:]+(?P<live>[^\s,;=]+)"
    r"|(?:stub\s+)?(?P<stub>[^\s,;=]+)\s*=\s*)",
    re.IGNORECASE,
)


def request_of(form: Form) -> ReplayRequest:
    texts = form.texts
    if texts["value"] and not texts["path"]:
        raise InspectorError("Name the field that the value is for, or clear the value.")
    edits = [*form.edits, *([TypedEdit(texts["path"], texts["value"], form.through_reducer)] if texts["path"] else ())]
    return ReplayRequest(
        texts["graph"],
        texts["python"],
        [(edit.path, edit.value) for edit in edits if not edit.through_reducer],
        [(edit.path, edit.value) for edit in edits if edit.through_reducer],
        [texts["answer"]] if texts["answer"] else (),
        texts.get("to") if texts["answer"] else None,
        *_stop(texts["stop"]),
        texts["context"] or None,
        texts["config"],
        form.withheld,
        input=texts["input"] or None,
        reroute=form.reroutes,
        offline=calls_of(texts["calls"]),
    )


def calls_of(typed: str) -> OfflineRequest:
    """`live`, or the command line's offline flags, with or without their dashes."""
    if typed.strip().lower() in ("", LIVE):
        return OfflineRequest(is_offline=False)
    words, live, stubs, at = set(), [], [], 0
    while typed[at:].strip(" ,;"):
        found = _CALLS_WORD.match(typed, at)
        if found is None:
            raise InspectorError(
                f"Calls has '{typed[at:].strip(' ,;')[:40]}'. Write live, or offline and any of: loose, same answers, "
                "live NAME, NAME=JSON."
            )
        at = found.end()
        if found["stub"]:
            at = _end_of_value(typed, at)
            stubs.append((found["stub"], typed[found.end() : at]))
        elif found["live"]:
            live.append(found["live"])
        else:
            words.add(found["word"].lower()[:4])
    return OfflineRequest(True, "loos" in words, live, stubs, "same" in words)


def _end_of_value(typed: str, start: int) -> int:
    """What is not JSON takes the rest of the line."""
    with suppress(ValueError, RecursionError):
        end = json.JSONDecoder().raw_decode(typed, start)[1]
        if typed[start] in '"[{' or typed[end : end + 1] in ",;":
            return end
    return len(typed)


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
