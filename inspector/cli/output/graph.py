"""A graph's drawing on stdout."""

from inspector.api.flowchart import GraphView
from inspector.cli.output.text import Printer
from inspector.render.graph import channel_entries, drawing_entries, graph_title

# A longer drawing goes without its boxes.
_MOST_LINES = 60
_SUBGRAPHS_NAMED = 5


def print_graph(view: GraphView) -> None:
    printer, step = Printer(), view.step
    printer.print((step.thread.id, "strong"), (f" · {graph_title(view)}", "dim"))
    printer.print()
    printer.entries([*drawing_entries(view, printer.entry_width, _MOST_LINES), *channel_entries(view)])
    if view.origin == "seen":
        printer.paragraph("For the whole graph, add --graph FILE:NAME, or record the program with lgi run.", 2, "dim")
    if inner := step.thread.subgraphs(step.key.ns, _SUBGRAPHS_NAMED)[:_SUBGRAPHS_NAMED]:
        printer.print()
        printer.paragraph(f"To draw a subgraph, add --ns and its name: {', '.join(inner)}", 2, "dim")
