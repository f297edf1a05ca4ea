"""The names LangGraph reserves."""

from functools import lru_cache

START = "__start__"
END = "__end__"
SENDS = "__pregel_tasks"
ERROR = "__error__"
ERROR_SOURCE = "__error_source_node__"
INTERRUPT = "__interrupt__"
RESUME = "__resume__"
RETURN = "__return__"
NO_WRITES = "__no_writes__"
# Under this id go the writes of a Command that was given as input.
INPUT_TASK_ID = "00000000-0000-0000-0000-000000000000"
# lgi's own, in the place of an input or a Send's argument that a server keeps to itself.
NOT_GIVEN = "<not given by the server>"
# And in the place of a node that a join starts, which its history leaves out.
UNNAMED = "?"

# Writes that say what happened to a task. Any other write means that it finished.
CONTROL_WRITES = frozenset({ERROR, ERROR_SOURCE, INTERRUPT, RESUME, "__scheduled__"})
# Keys of `versions_seen` that are not nodes.
NOT_NODES = frozenset({"__input__", INTERRUPT, "__snapshot_bumps__"})
# Before this format, a plain edge went through a channel named after its source, and named no target.
FORMAT_WITH_NAMED_EDGES = 3
# Before this format, LangGraph.js and the Postgres savers read a checkpoint's Sends from its parent's writes.
FORMAT_WITH_OWN_SENDS = 4

ROUTING_PREFIXES = ("branch:", "start:", "join:")
_RESERVED = CONTROL_WRITES | {START, SENDS, NO_WRITES, "__pregel_push"}


@lru_cache(maxsize=4096)
def is_bookkeeping(channel: str) -> bool:
    """Judged by name alone. `Outline.state_channels` also knows the channels named after nodes."""
    return channel in _RESERVED or channel.startswith(ROUTING_PREFIXES) or channel.endswith(":inbox")


def is_routing(channel: str) -> bool:
    """Bookkeeping that holds no data of the user's."""
    return channel.startswith(ROUTING_PREFIXES) or channel in (NO_WRITES, ERROR_SOURCE)


@lru_cache(maxsize=4096)
def target_of(channel: str) -> str | None:
    """The node that a routing channel triggers, if its name says."""
    if channel.startswith("branch:to:"):
        return channel.removeprefix("branch:to:")
    return (
        (channel.rpartition(":")[2] or None) if channel.startswith(ROUTING_PREFIXES) and "::" not in channel else None
    )
