"""Checking a thread against size budgets."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from msgspec import Struct

from inspector.analysis.finding import Finding
from inspector.codec.channels import is_bookkeeping
from inspector.history.thread import Thread
from inspector.store.usage import Usage
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key
from inspector.support.units import count, format_size

_FIX = "`lgi sizes` shows what it holds, and `lgi audit` how to shrink it. Or raise the budget."


class Budgets(Struct, frozen=True):
    max_checkpoint: int | None = None
    max_thread: int | None = None
    # By channel name, or by a pattern with `*`.
    max_channel: dict[str, int] = {}

    @property
    def smallest(self) -> int | None:
        limits = (self.max_checkpoint, self.max_thread, *self.max_channel.values())
        return min((limit for limit in limits if limit is not None), default=None)

    def for_channel(self, name: str) -> int | None:
        """Its own budget, or else the tightest pattern's. Patterns pass over bookkeeping."""
        if name in self.max_channel or is_bookkeeping(name):
            return self.max_channel.get(name)
        return min((limit for pattern, limit in self.max_channel.items() if fnmatchcase(name, pattern)), default=None)


class _Excess(NamedTuple):
    first: Key
    size: int
    peak: int
    steps: int


def budget_findings(thread: Thread, budgets: Budgets, write_sizes: dict[Key, int], usage: Usage) -> Iterator[Finding]:
    keys = thread.oldest_first()
    if budgets.max_checkpoint is not None:
        over = [(key, size) for key in keys if (size := thread.link(key).size) > budgets.max_checkpoint]
        if over:
            excess = _Excess(*over[0], max(size for _, size in over), len(over))
            channel = _largest_channel(thread, excess.first)
            holds = f" Its largest channel is '{channel}'." if channel else ""
            yield _over("max-checkpoint", thread, excess, channel, "the checkpoint", budgets.max_checkpoint, holds)
    if budgets.max_channel:
        yield from _channel_findings(thread, keys, budgets)
    if budgets.max_thread is not None:
        yield from _thread_finding(thread, keys, budgets.max_thread, write_sizes, usage)


def _channel_findings(thread: Thread, keys: list[Key], budgets: Budgets) -> Iterator[Finding]:
    excesses: dict[str, _Excess] = {}
    limits: dict[str, int | None] = {}
    rebuilt: set[tuple[Key, str]] = set()
    unreadable = []
    for key in keys:
        stop_if_cancelled()
        outline = thread.outline(key)
        sizes = outline.sizes
        if outline.problem:
            unreadable.append(outline)
        elif any(budgets.for_channel(name) is not None for name in outline.delta_channels):
            state = thread.state(key)
            sizes = {name: state.values[name].size for name in state.inferred} | sizes
            rebuilt.update((key, name) for name in state.inferred if name not in excesses)
        for name, size in sizes.items():
            limit = limits[name] if name in limits else limits.setdefault(name, budgets.for_channel(name))
            if limit is not None and size > limit:
                known = excesses.get(name, _Excess(key, size, size, 0))
                excesses[name] = known._replace(peak=max(known.peak, size), steps=known.steps + 1)
    for name, excess in excesses.items():
        note = " That size is inferred from a DeltaChannel's writes." if (excess.first, name) in rebuilt else ""
        yield _over("max-channel", thread, excess, name, f"the channel '{name}'", limits[name] or 0, note)
    # A budget that could not be checked must not pass for one that was met.
    unchecked = [outline for outline in unreadable if not 0 < outline.size <= min(budgets.max_channel.values())]
    if unchecked:
        first = unchecked[0]
        message = (
            f"In the thread '{thread.id}', the channels of {count(len(unchecked), 'checkpoint')} could not be checked "
            f"against their budgets: {first.problem}."
        )
        yield Finding(
            "max-channel",
            "error",
            message,
            "Make the rows readable, or use --max-checkpoint.",
            thread.id,
            first.key,
            first.step,
        )


def _thread_finding(
    thread: Thread, keys: list[Key], limit: int, write_sizes: dict[Key, int], usage: Usage
) -> Iterator[Finding]:
    total = sum(size for key, size in write_sizes.items() if key not in thread)
    crossed = None
    for key in keys:
        total += thread.link(key).added_size + write_sizes.get(key, 0)
        crossed = crossed or (key if total > limit else None)
    if crossed:
        channel = max(usage.channels, key=lambda name: usage.channels[name].bytes, default=None)
        message = (
            f"The thread '{thread.id}' is {_beside(total, limit)}. It passed that at {_step(thread, crossed)}."
            + (f" Its largest channel is '{channel}'." if channel else "")
        )
        path = (channel,) if channel else ()
        yield Finding("max-thread", "error", message, _FIX, thread.id, crossed, thread.outline(crossed).step, path)


def _over(rule: str, thread: Thread, excess: _Excess, channel: str | None, what: str, limit: int, note: str) -> Finding:
    message = (
        f"In the thread '{thread.id}', at {_step(thread, excess.first)}, {what} is {_beside(excess.size, limit)}.{note}"
    )
    if excess.steps > 1:
        message += f" {excess.steps:,} steps are over, and the largest is {format_size(excess.peak)}."
    step = thread.outline(excess.first).step
    return Finding(rule, "error", message, _FIX, thread.id, excess.first, step, (channel,) if channel else ())


def _beside(size: int, limit: int) -> str:
    shown = (
        (f"{size:,} B", f"{limit:,} B") if format_size(size) == format_size(limit) else map(format_size, (size, limit))
    )
    return "{}, over its budget of {}".format(*shown)


def _step(thread: Thread, key: Key) -> str:
    return thread.step_name(key) + (f" of the subgraph '{key.ns}'" if key.ns else "")


def _largest_channel(thread: Thread, key: Key) -> str | None:
    sizes = thread.outline(key).sizes
    return max(sizes, key=sizes.__getitem__, default=None)
