"""Blame, search results, comparisons and node statistics, as entries."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.diff.divergence import Pairing, Side
from inspector.analysis.provenance.blame import Revision
from inspector.analysis.provenance.search import Hit
from inspector.analysis.provenance.stats import NodeStats, ToolStats
from inspector.history.task import tool_title
from inspector.render.changes import change_entry
from inspector.render.entries import INDENT, Entry, ValueEntry, inference_entry, paragraph
from inspector.render.names import fit_name
from inspector.render.steps import counted
from inspector.render.text import fit, line, width_of
from inspector.support.keys import Key
from inspector.support.paths import format_path
from inspector.support.units import count, format_duration

_MOST_CHANGES = 20
_MOST_OPEN = 3
_PLACES = {"state": "", "input": "input ", "send": "Send ", "write": "write ", "metadata": "metadata "}


def _step(graph: str, step: int | None) -> Text:
    return line((f"{graph} " if graph else "", "dim"), (f"step {'?' if step is None else step}", "strong"))


def revision_entry(revision: Revision, width: int) -> Entry:
    def children() -> Iterator[Entry]:
        for change in revision.changes[:_MOST_CHANGES]:
            yield change_entry([], change, 0, width - INDENT, starts_open=len(revision.changes) <= _MOST_OPEN)
        if len(revision.changes) > _MOST_CHANGES:
            yield Entry("more", (f"… {count(len(revision.changes) - _MOST_CHANGES, 'more change')}", "dim"))
        uses: Counter[str] = Counter()
        for node, value in revision.wrote[:_MOST_CHANGES]:
            uses[node] += 1
            repeats_the_above = len(revision.wrote) == 1 and revision.after and value.same_bytes(revision.after)
            if not repeats_the_above:
                yield ValueEntry(f"{node} wrote" + (f" ({uses[node]})" if uses[node] > 1 else ""), value, None)
        if revision.inference:
            yield inference_entry("inferred", revision.inference)

    label = line(_step(revision.graph, revision.step), "  ", (counted(revision.nodes) or "no recorded writer", "node"))
    return Entry(revision.key, label, children=children, starts_open=True, place=(revision.key, revision.path))


def hit_entry(hit: Hit, number: int, with_thread: bool, width: int) -> Entry:
    ahead, match, behind = hit.excerpt
    room = max((width - INDENT - width_of(match)) // 2, 10)
    ahead = ahead if width_of(ahead) <= room else f"…{ahead[-(room if ahead.isascii() else room // 2) :]}"
    excerpt = Entry("excerpt", line(ahead, (match, "match"), behind))
    label = line(
        (f"{hit.key.thread_id[:60]}  " if with_thread else "", "strong"),
        _step(hit.graph, hit.step),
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


def pairing_entries(pairings: list[Pairing], names: tuple[str, str], width: int) -> list[Entry]:
    first = next((pairing for pairing in pairings if pairing.differs), None)
    cells = max(min((width - 16) // 2, 34), 12)
    entries = paragraph("verdict", _verdict(first, len(pairings)), "warning" if first else "good", width)
    entries.append(Entry("heading", line("  ", *(line(fit((name, "strong"), cells), " ") for name in names))))
    shared = sum(pairing.is_shared for pairing in pairings)
    if shared > 1:
        entries.append(Entry("shared", (f"  ⋯ {count(shared - 1, 'shared step')}", "dim")))
    for number, pairing in list(enumerate(pairings))[max(shared - 1, 0) :]:
        entries.append(_pairing(number, pairing, cells, width, is_first=pairing is first))
    return entries


def _verdict(first: Pairing | None, steps: int) -> str:
    if first is None:
        return f"No difference in {count(steps, 'step')}, ignoring generated ids and times."
    side = first.right or first.left
    assert side is not None
    what = {"route": "the route differs", "state": "the state differs", "unreadable": "a row cannot be read"}[
        first.differs or ""
    ]
    return f"They first part at step {side.step}, where {what}. Generated ids and times are ignored."


def _cell(side: Side | None, cells: int) -> Text:
    step = "" if side is None else f"{'?' if side.step is None else side.step:>3} "
    return line(fit(line(step, ("" if side is None else counted(side.ran), "node")), cells), " ")


def _pairing(number: int, pairing: Pairing, cells: int, width: int, is_first: bool) -> Entry:
    side = pairing.right or pairing.left
    assert side is not None
    channels = ", ".join(dict.fromkeys(str(change.path[0]) for change in pairing.changes))
    label = line(
        ("≠ ", "warning") if pairing.differs else ("= ", "dim"),
        _cell(pairing.left, cells),
        _cell(pairing.right, cells),
        (channels or pairing.differs or "", "warning"),
    )

    def children() -> Iterator[Entry]:
        return (change_entry([], change, 0, width - INDENT, len(pairing.changes) < 4) for change in pairing.changes)

    place = (side.key, pairing.changes[0].path if pairing.changes else ())
    return Entry(number, label, children=children if pairing.changes else None, starts_open=is_first, place=place)


def stats_entries(stats: list[NodeStats], width: int) -> list[Entry]:
    if not stats:
        return paragraph("empty", "The database records no node that ran in this thread.", "dim", width)
    rows: list[tuple[tuple[str, ...], str, NodeStats | ToolStats]] = []
    for node in stats:
        rows.append((("node", node.node), node.node, node))
        names = (f"  {tool_title(tool.tool, tool.subagent)}" for tool in node.tools)
        rows += ((("tool", node.node, name), name, tool) for name, tool in zip(names, node.tools, strict=True))
    cells = max(min(max(width_of(line(name).plain) for _, name, _ in rows), width - 42), 5)
    entries = [Entry("heading", (f"{'node':<{cells}} {'runs':>6} {'time':>8}   {'tokens in':>11} {'out':>9}", "dim"))]
    for key, name, entry in rows:
        time = format_duration(entry.seconds) if entry.seconds else "-"
        marks = ("*" if entry.shared_seconds else "") + ("+" if entry.untimed_runs and entry.seconds else "")
        tokens = ""
        if isinstance(entry, NodeStats) and (entry.input_tokens or entry.output_tokens):
            tokens = f"{entry.input_tokens:>11,} {entry.output_tokens:>9,}"
        figures = f" {entry.runs:>6,} {time:>8}{marks:<2} {tokens}"
        entries.append(Entry(key, line(fit_name(line((name, "node")), cells), figures)))
    notes = ["LangGraph times each step, not each task. A subgraph's time includes its nodes'."]
    if any(tool.subagent for node in stats for tool in node.tools):
        notes.append(
            "A subagent is timed by its own steps, so those that ran together can add up to more than their node."
        )
    if any(entry.shared_seconds for _, _, entry in rows):
        notes.append("* Includes steps shared with other nodes or tools, each of which is charged the whole step.")
    if any(entry.untimed_runs for _, _, entry in rows):
        notes.append("+ and - leave out runs that waited, failed, were not saved alone, or are functional tasks.")
    return [*entries, Entry("gap", ""), *paragraph("notes", "\n".join(notes), "dim", width)]


def branch_names(left: Key, right: Key) -> tuple[str, str]:
    if left.thread_id != right.thread_id:
        return left.thread_id, right.thread_id
    return f"branch …{left.checkpoint_id[-8:]}", f"branch …{right.checkpoint_id[-8:]}"
