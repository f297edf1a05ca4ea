"""The entry point for notebooks and tests."""

from inspector.api.methods.examining import Examining
from inspector.api.methods.reading import Reading
from inspector.api.methods.running import Running
from inspector.api.methods.writing import Writing


class Inspector(Reading, Examining, Writing, Running):
    """A view of a checkpoint database, given its path, its URL or a saver. Only pruning changes it.

    `thread` is an id or its unique start. `step` is a step number on the head's branch, a checkpoint id or its
    unique start or end, or "latest". `ns` picks a subgraph. Every call sees the database as it is then, and bad
    input raises `InspectorError`. Where a method covers many threads, `meta`, `since`, `before`, `status` and `next`
    choose among them.
    """
