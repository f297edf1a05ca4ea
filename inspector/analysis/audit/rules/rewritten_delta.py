"""A DeltaChannel that is written what it already holds."""

from inspector.analysis.audit.advice import named
from inspector.analysis.audit.agent_advice import FILES_FIX, holds_agent_files
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.finding import Finding
from inspector.support.units import format_size


class RewrittenDelta(Rule):
    name = "rewritten-delta"
    fix = (
        "Have nodes return only what they add or change. A subgraph or a subagent returns its whole state, so call it "
        "from a node that passes on only the difference."
    )

    def screen(self, context: ChannelContext) -> bool:
        return context.channel.is_delta

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        again = channel.bytes_written_again
        if channel.largest_write is None or again < channel.write_bytes / 3:
            return None
        return self.finding(
            channel.largest_write,
            (channel.name,),
            again,
            f"The DeltaChannel {named(profile, channel)} has {format_size(channel.write_bytes)} of write rows, and "
            f"{format_size(again)} of that is content that an earlier write already held.",
            FILES_FIX if holds_agent_files(profile, channel) else None,
        )
