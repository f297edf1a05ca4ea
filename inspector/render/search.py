"""Where a text was found, as an entry."""

from inspector.api.search import HitView
from inspector.history.task import tool_title
from inspector.render.entries import INDENT, Entry
from inspector.render.steps import counted, step_label
from inspector.render.text import line, width_of
from inspector.support.paths import format_path

_PLACES = {"state": "", "input": "input ", "send": "Send ", "write": "write ", "metadata": "metadata "}


def hit_entry(found: HitView, number: int, with_thread: bool, width: int) -> Entry:
    hit = found.hit
    ahead, match, behind = hit.excerpt
    room = max((width - INDENT - width_of(match)) // 2, 10)
    ahead = ahead if width_of(ahead) <= room else f"…{ahead[-(room if ahead.isascii() else room // 2) :]}"
    excerpt = Entry("excerpt", line(ahead, (match, "match"), behind))
    label = line(
        (f"{hit.key.thread_id[:60]}  " if with_thread else "", "strong"),
        step_label(hit.graph, hit.step),
        (f"  {_PLACES[hit.where]}", "dim"),
        (format_path(hit.path)[:200], "key"),
    )
    place = (hit.key, hit.path if hit.where == "state" else ())
    return Entry(
        number,
        label,
        note=line((tool_title(hit.tool) if hit.tool else counted(hit.nodes), "node")),
        children=lambda: [excerpt],
        starts_open=True,
        place=place,
    )
