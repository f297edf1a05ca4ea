"""Time and tokens as a table."""

from inspector.api.records import NodeStats, ToolStats
from inspector.history.task import UNKNOWN_NAME, tool_title
from inspector.render.entries import Entry, paragraph
from inspector.render.names import fit_name
from inspector.render.text import line, width_of
from inspector.support.errors import listing
from inspector.support.units import format_duration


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
        figures = f" {f'{entry.runs:,}' if entry.runs else '-':>6} {time:>8}{marks:<2} {tokens}"
        entries.append(Entry(key, line(fit_name(line((name, "node")), cells), figures)))
    notes = _measured_notes(stats) if any(node.measured_runs for node in stats) else _estimated_notes(stats)
    if any(entry.shared_seconds for _, _, entry in rows):
        notes.append("* Includes steps shared with other nodes or tools, each of which is charged the whole step.")
    if any(entry.untimed_runs for _, _, entry in rows):
        is_measured = all(node.measured_runs == node.runs for node in stats)
        why = "never ended" if is_measured else "waited, failed, were not saved alone, or are functional tasks"
        notes.append(f"+ and - leave out runs that {why}.")
    if any(_is_unattributed(node) for node in stats):
        notes.append(
            '? has the replies of runs whose steps were not saved, as under durability="exit". They are read from the '
            "state, which does not say which node made each."
        )
    return [*entries, Entry("gap", ""), *paragraph("notes", "\n".join(notes), "dim", width)]


def _is_unattributed(node: NodeStats) -> bool:
    return node.node.rpartition("|")[2] == UNKNOWN_NAME and not node.runs


def _estimated_notes(stats: list[NodeStats]) -> list[str]:
    notes = ["LangGraph times each step, not each task. A subgraph's time includes its nodes'."]
    if any(tool.subagent for node in stats for tool in node.tools):
        notes.append(
            "A subagent is timed by its own steps, so those that ran together can add up to more than their node."
        )
    return notes


def _measured_notes(stats: list[NodeStats]) -> list[str]:
    notes = [
        "Times are measured, from each try's start to its end. Tasks that ran together add up to more than the run "
        "took, and a subgraph's time includes its nodes'."
    ]
    if any(node.measured_calls for node in stats):
        notes.append("Tokens are measured: they are those of the recorded model calls.")
    elif any(node.input_tokens or node.output_tokens for node in stats):
        notes.append("No recorded model call has tokens, so they come from the messages that nodes wrote.")
    if retried := [f"{node.node} ×{node.retries:,}" for node in stats if node.retries]:
        notes.append(f"The times include retries, but not the waits between them: {', '.join(retried[:10])}.")
    if others := [node.node for node in stats if node.measured_runs < node.runs]:
        notes.append(
            f"Some runs of {listing(others)} were not recorded, as in a replay. Those are timed by their steps, and "
            "their tokens come from their messages."
        )
    return notes
