"""A graph's nodes, edges and channels as entries, with the path that a thread took."""

from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.render.entries import Entry, paragraph
from inspector.render.text import fit, line, width_of
from inspector.replay.shape import Shape, mismatches, route_taken
from inspector.support.keys import Key

_KINDS = {"LastValue": "overwritten", "EphemeralValue": "cleared after each step", "BinaryOperatorAggregate": "reducer"}


def shape_entries(shapes: dict[str, Shape], thread: Thread, key: Key, width: int) -> list[Entry]:
    entries = (
        paragraph("mismatch", "\n".join(found), "warning", width) if (found := mismatches(shapes, thread, key)) else []
    )
    shape = shapes.get(without_ids(key.ns))
    if shape is None:
        return entries
    taken, due = route_taken(thread, key), set(thread.snapshot(key).next)
    entries.append(Entry("nodes", (f"Nodes and edges, with the path to {thread.step_name(key)}", "strong")))
    has_conditional = False
    for node in shape.nodes:
        edges = [(target, is_conditional) for source, target, is_conditional in shape.edges if source == node]
        if not edges:  # a Command or a Send may route where no edge is declared
            edges = [(target, True) for source, target in taken if source == node]
        has_run = any(node in pair for pair in taken)
        entries.append(
            Entry(
                ("node", node),
                line(
                    ("● " if has_run else "○ ", "bar" if has_run else "dim"),
                    (node, "node"),
                    ("  due next" * (node in due), "warning"),
                ),
            )
        )
        for target, is_conditional in edges:
            has_conditional |= is_conditional
            times = taken.get((node, target), 0)
            arrow = f"    {'⇢' if is_conditional else '→'} {target}"
            entries.append(
                Entry(("edge", node, target), (f"{arrow}  taken ×{times}", "good") if times else (arrow, "dim"))
            )
    if has_conditional:
        entries.append(Entry("legend", ("⇢ is a conditional edge", "dim")))
    entries += [Entry("gap", ""), Entry("channels", ("Channels", "strong"))]
    cells = min(max((width_of(line(name).plain) for name in shape.channels), default=0), 30)
    for name, channel in shape.channels.items():
        how = " ".join(filter(None, [_KINDS.get(channel.kind, channel.kind), channel.reducer]))
        entries.append(
            Entry(("channel", name), line(fit((name, "key"), cells), f"  {how}", (f"  {channel.type}", "dim")))
        )
    return entries
