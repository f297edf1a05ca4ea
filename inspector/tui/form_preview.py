"""What the replay form says of a run: the edits so far and, once it is prepared, what will happen."""

from functools import partial

from inspector.api.diff import DiffView
from inspector.api.replay import EXECUTION_NOTICE, PreparedReplay
from inspector.render.details import edit_entries
from inspector.render.entries import Entry, paragraph
from inspector.render.text import line
from inspector.tui.replay_settings import Form

_ANOTHER = "Type another field, or Esc and e on one. With Edit empty, ^n takes the last one back."


def draft_entries(form: Form, width: int) -> list[Entry]:
    entries = [
        Entry(("edit", number), line((path, "key"), " reduce " if through_reducer else " = ", value[:width]))
        for number, (path, value, through_reducer) in enumerate(form.edits)
    ]
    entries += paragraph("another", _ANOTHER, "dim", width) if entries else []
    if form.reroutes:
        entries += paragraph("reroute", "The conditional edges that led here run again. ^r keeps the route.", "", width)
    return entries


def preview_entries(replay: PreparedReplay, width: int) -> list[Entry]:
    """It reads the scratch copy."""
    entries = replay.preview(partial(_edit_entries, width)) or []
    if replay.route_change:
        entries += paragraph("route", replay.route_change, "strong", width)
    entries += paragraph("go", f"Enter runs {', '.join(replay.due) or 'nothing'} and what follows.", "strong", width)
    for number, warning in enumerate(replay.warnings):
        entries += paragraph(number, f"▲ {warning}", "warning", width)
    if replay.answering:
        entries += paragraph("answering", replay.answering, "", width)
    if replay.live_notice:
        entries += paragraph("tools", replay.live_notice + " ^l goes offline." * (not replay.is_offline), "bad", width)
    return entries + ([] if replay.is_offline else paragraph("notice", EXECUTION_NOTICE, "warning", width))


def _edit_entries(width: int, edited: DiffView) -> list[Entry]:
    entries = edit_entries(edited, width, most=200)
    return entries or paragraph("same", "The edit changes no channel of the state.", "dim", width)
