"""Where an offline run left the past."""

from inspector.api.mismatch import MismatchView
from inspector.render.changes import change_entry
from inspector.render.entries import Entry, paragraph

_MOST_CHANGES = 30


def mismatch_entries(mismatch: MismatchView, width: int) -> list[Entry]:
    shown, left = mismatch.changes[:_MOST_CHANGES], len(mismatch.changes) - _MOST_CHANGES
    entries = [*paragraph("why", mismatch.why, "bad", width), *(change_entry([], c, 0, width, True) for c in shown)]
    return entries + (paragraph("more", f"and {left:,} more changes", "dim", width) if left > 0 else [])


def mismatch_advice(mismatch: MismatchView, dashes: str = "--") -> str:
    """The TUI's form takes the same words without dashes."""
    name = "model" if mismatch.kind == "model" else mismatch.name
    loose = f"`{dashes}loose` reuses the old reply anyway, " * mismatch.has_counterpart
    others = f"`{dashes}live {name}` really calls it, and `{dashes}stub {name}=JSON` answers for it."
    return f"No live call was made for it. {loose}{others}"
