"""What each channel weighs at one step."""

from typing import NamedTuple

from inspector.api.views import StepView
from inspector.codec.channels import is_bookkeeping
from inspector.history.thread import Thread
from inspector.support.keys import Key
from inspector.support.paths import Path


class ChannelSize(NamedTuple):
    name: str
    size: int
    growth: int
    is_bookkeeping: bool
    # True for a value rebuilt from writes, which takes no room in the checkpoint.
    inferred: bool


def channel_sizes(step: StepView, bookkeeping: bool) -> list[ChannelSize]:
    """Largest first, with the change since the parent."""
    thread, key = step.located
    parent = thread.parent(key)
    sizes, state = _sizes(thread, key)
    before = _sizes(thread, parent)[0] if parent else {}
    comparable = parent is not None and not thread.outline(parent).problem
    stored = thread.outline(key).sizes
    channels = [
        ChannelSize(name, size, size - before.get(name, 0) if comparable else 0, name not in state, name not in stored)
        for name, size in sizes.items()
        if bookkeeping or name in state
    ]
    return sorted(channels, key=lambda channel: (-channel.size, channel.name))


def is_in_state(path: Path) -> bool:
    """As against LangGraph's bookkeeping, which has no history to follow."""
    return not is_bookkeeping(str(path[0]))


def _sizes(thread: Thread, key: Key) -> tuple[dict[str, int], set[str]]:
    values = thread.state(key).values
    return {**{name: value.size for name, value in values.items()}, **thread.outline(key).sizes}, set(values)
