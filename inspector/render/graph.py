"""A graph's nodes, edges and channels as entries, with the path that a thread took."""

from inspector.api.records import Graph
from inspector.api.views import StepView
from inspector.history.namespaces import without_ids
from inspector.render.entries import Entry, paragraph
from inspector.render.text import fit, line, width_of

_KINDS = {"LastValue": "overwritten", "EphemeralValue": "cleared after each step", "BinaryOperatorAggregate": "reducer"}


def graph_entries(graph: Graph, step: StepView, width: int) -> list[Entry]:
    entries = paragraph("mismatch", "\n".join(graph.warnings), "warning", width) if graph.warnings else []
    shape = graph.graphs.get(without_ids(step.key.ns))
    if shape is None:
        return entries
    taken = {(edge.from_node, edge.to_node): edge.times for edge in graph.taken}
    due = set(step.thread.history.unattached().snapshot(step.key).next)
    entries.append(Entry("nodes", (f"Nodes and edges, with the path to {step.name}", "strong")))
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
