"""Printing long-term memory: a namespace as a tree, or one item in full."""

from inspector.api.memory import MemoryView
from inspector.cli.output.progress import warn
from inspector.cli.output.text import Printer
from inspector.render.documents import document
from inspector.render.memory import item_facts, memory_entries, namespace_title, usage_summary


def print_memory(view: MemoryView) -> None:
    printer = Printer()
    if view.item:
        for fact in item_facts(view.item):
            printer.print(fact, cut=False)
        for text in ("", *document(view.item.value, most_bytes=None).split("\n")):
            printer.print(text, cut=False)
        return
    usage = view.memory.usage(view.namespace)
    printer.print((namespace_title(view.namespace), "strong"), f"  {usage_summary(usage)}", cut=False)
    printer.entries(memory_entries(view.memory, usage))
    if printer.has_cut:
        warn("Add a NAMESPACE to look inside it, and a KEY to read an item in full. --json has everything.")
