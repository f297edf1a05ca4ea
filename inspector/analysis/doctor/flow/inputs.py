"""What may be left out of an input at no loss."""

from inspector.codec.value import Opaque, Value

# LangGraph works these out at each step, and hands them to a subgraph with the state.
MANAGED = frozenset({"remaining_steps", "is_last_step"})


def is_empty(value: Value) -> bool:
    """As a channel is that was never written."""
    if value.is_text:
        return not value.text_start(1)
    return not (value.has_parts or value.primitive or isinstance(value.shape, Opaque))
