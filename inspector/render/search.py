"""Where a text was found, as an entry."""

from rich.text import Text

from inspector.api.search import HitView
from inspector.history.task import tool_title
from inspector.render.entries import INDENT, Entry
from inspector.render.memory import ItemEntry, item_name
from inspector.render.steps import counted, step_label
from inspector.render.text import line, width_of
from inspector.support.paths import format_path

# The path of what a recording adds starts with its place.
_PLACES = {"state": "", "input": "input ", "send": "Send ", "write": "write ", "metadata": "metadata "}


def hit_entry(found: HitView, number: int, with_thread: bool, width: int) -> Entry:
    hit = found.hit
    ahead, match, behind = hit.excerpt
    room = max((width - INDENT - width_of(match)) // 2, 10)
    ahead = ahead if width_of(ahead) <= room else f"…{ahead[-(room if ahead.isascii() else room // 2) :]}"
    excerpt = Entry("excerpt", line(ahead, (match, "match"), behind))
    if item := found.item:
        label = line(("Store  ", "strong"), item_name(item), (f"  {format_path(hit.path)[:200]}", "dim"))
        whole = ItemEntry(item).in_full
        return Entry(number, label, value=item.value, children=lambda: [excerpt], starts_open=True, in_full=whole)
    label = line(
        (f"{hit.key.thread_id[:60]}  " if with_thread else "", "strong"),
        step_label(hit.graph, hit.step),
        (f"  {_PLACES.get(hit.where, '')}", "dim"),
        (format_path(hit.path)[:200], "key"),
    )
    place = (hit.key, hit.path if hit.where == "state" else ())
    return Entry(
        number,
        label,
        note=_who(found),
        children=lambda: [excerpt],
        starts_open=True,
        place=place,
    )


def _who(found: HitView) -> Text:
    hit = found.hit
    if hit.call is None:
        return line((tool_title(hit.tool) if hit.tool else counted(hit.nodes), "node"))
    name = tool_title(hit.call.name) if hit.call.kind == "tool" else hit.call.name
    name = f"store.{name}" if hit.call.kind == "store" else name
    return line((name[:60], "strong"), (" in " if hit.nodes else "", "dim"), (counted(hit.nodes), "node"))
