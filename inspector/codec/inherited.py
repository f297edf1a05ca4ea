"""How much of a subgraph's value the graph that called it had already stored."""

from collections.abc import Mapping

from inspector.codec.channels import SENDS, START, is_bookkeeping
from inspector.codec.repeats import SMALLEST_OPENED, repeated_bytes
from inspector.codec.sends import argument_of
from inspector.codec.value import Value


class Inheritance:
    """The channels of the checkpoint that a subgraph started from. A large value is known under any name."""

    def __init__(self, channels: Mapping[str, Value]) -> None:
        self.channels = {name: value for name, value in channels.items() if not is_bookkeeping(name)}
        sent = [given for send in channels[SENDS].items if (given := argument_of(send))] if SENDS in channels else []
        fields = [field for given in sent if not given.is_text for field in given.fields.values()]
        values = (*self.channels.values(), *sent, *fields)
        self._digests = {value.digest for value in values if value.size >= SMALLEST_OPENED}

    def bytes_in(self, name: str, value: Value) -> int:
        """Of a channel's value, or of a field of the subgraph's input."""
        if value.size >= SMALLEST_OPENED and value.digest in self._digests:
            return value.size
        if name == START and not value.is_text:
            return sum(self.bytes_in(inner, field) for inner, field in value.fields.items() if inner != START)
        return repeated_bytes(self.channels[name], value) if name in self.channels else 0


def takes_input(channels: Mapping[str, object], parent: Mapping[str, object] | None) -> bool:
    """Whether a checkpoint is the one that holds a run's input, or the first to hold that in its channels."""
    return parent is None or START in channels or START in parent


def outer_namespace(ns: str) -> str:
    """That of the graph that called a subgraph. A task's second subgraph has a number after its first's namespace."""
    parts = ns.split("|")
    while len(parts) > 1 and parts[-1].isdigit():
        parts.pop()
    return "|".join(parts[:-1])
