"""A list or a text that keeps what it held, and is stored whole at every step."""

from collections.abc import Iterator
from typing import ClassVar

from inspector.analysis.audit.advice import ENTRYPOINT_CHANNELS, entrypoint_fix, named
from inspector.analysis.audit.agent_advice import bulk_of, messages_fix
from inspector.analysis.audit.delta_estimates import as_delta_channel, delta_overhead
from inspector.analysis.audit.profile import ThreadProfile
from inspector.analysis.audit.rule import ChannelContext, Rule, SummedRule
from inspector.analysis.finding import Finding
from inspector.codec.channels import is_bookkeeping
from inspector.codec.value import Items, Scalar
from inspector.store.usage import Usage
from inspector.support.units import count, format_size


class _Growing(Rule):
    kind: ClassVar[type]
    noun: ClassVar[str]
    parts: ClassVar[str]

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        changes, largest = channel.changes, channel.largest
        if channel.kind is not self.kind or len(changes) < 3:
            return None
        if channel.kept_bytes < sum(point.size for point in changes) / 3:
            return None
        noun, parts = self.noun, self.parts
        rewritten = channel.rewritten_bytes
        sizes = [point.size for point in channel.points if not point.is_shared]
        early = max(sizes[: len(sizes) // 2 + 1])
        growth = (
            "so the total grows with the square of the steps"
            if largest.size > 1.2 * early
            else f"mostly as {parts} it already held"
        )
        if fix := entrypoint_fix(channel):
            saving = channel.checkpoint_bytes + rewritten - largest.size
        else:
            saving = as_delta_channel(profile, channel) + rewritten
            fix = messages_fix(profile, channel) or (
                self.fix
                + (f" Have nodes return only the new {parts}." if rewritten else "")
                + (
                    " Or trim it: summarise old messages and drop them with RemoveMessage."
                    if channel.holds_messages
                    else " Or trim it in its reducer."
                )
            )
        tool, bulk = bulk_of(channel) or ("", "")
        if tool:
            fix += f" Or have '{tool}' return less, such as an excerpt and an id to fetch the rest by."
        return self.finding(
            largest,
            (channel.name,),
            saving,
            f"The {noun} {named(profile, channel)} grows to {format_size(largest.size)} and is stored whole at each of "
            f"{count(len(sizes), 'step')}, {growth}: {format_size(channel.checkpoint_bytes)} in all."
            + (
                f" Nodes also return the whole {noun}, which repeats {format_size(rewritten)} in write rows."
                if rewritten
                else ""
            )
            + bulk,
            fix,
        )


class GrowingList(_Growing, SummedRule):
    name = "growing-list"
    fix = (
        "Declare it as Annotated[list, DeltaChannel(reducer)] (LangGraph 1.3), which stores each item once and the "
        "whole list at every 100th update."
    )
    kind, noun, parts = Items, "list", "items"

    def small_savings(self, usage: Usage) -> Iterator[tuple[str, int]]:
        """A list that wastes little in one thread may waste much in ten thousand."""
        for name, channel in usage.channels.items():
            if channel.kept_item_bytes and name not in ENTRYPOINT_CHANNELS and not is_bookkeeping(name):
                yield name, channel.checkpoint_bytes - delta_overhead(usage.checkpoints)

    def summed_message(self, channel: str, threads: int) -> str:
        return f"The list '{channel}' is stored whole at every step of {count(threads, 'small thread')}."

    def summed_fix(self, profile: ThreadProfile, channel: str) -> str:
        fixes = (messages_fix(profile, each) for each in profile.channels.values() if each.name == channel)
        return next(filter(None, fixes), self.fix)


class GrowingText(_Growing):
    name = "growing-text"
    fix = (
        "Declare it as Annotated[str, DeltaChannel(reducer)] (LangGraph 1.3), with a reducer that joins the parts. "
        "That stores each part once and the whole text at every 100th update."
    )
    kind, noun, parts = Scalar, "text", "text"
