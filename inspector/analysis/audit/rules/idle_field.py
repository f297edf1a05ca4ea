"""A large value that stays long after its last write."""

from inspector.analysis.audit.advice import LARGE, named
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.support.units import count, format_size

_IDLE_STEPS = 4


class IdleField(Rule):
    name = "idle-field"
    fix = (
        "If only one node needs it, make it a local variable of that node. Otherwise clear it in the last node that "
        "reads it."
    )

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        thread = profile.thread
        ns = channel.points[-1].key.ns
        branch = set(thread.trees[ns].lineage(thread.trees[ns].head))
        points = [point for point in channel.points if point.key.ns == ns and point.key.checkpoint_id in branch]
        last = max((place for place, point in enumerate(points) if point.is_new or point.is_written), default=0)
        idle = points[last + 1 :]
        if len(idle) < _IDLE_STEPS or idle[-1].key != thread.head(ns) or idle[0].size < LARGE or channel.holds_messages:
            return None
        writers = profile.writers(channel, points[last])
        by = "came with the input" if writers == [START] else f"was last written by {', '.join(writers) or 'a node'}"
        return self.finding(
            points[last],
            (channel.name,),
            sum(point.stored for point in idle[1:]),  # the next node has to be able to read it
            f"{named(profile, channel)} ({format_size(idle[0].size)}) {by} at step {points[last].step}, and stays "
            f"for {count(len(idle), 'more step')}. Reads are not recorded, so later nodes may still use it.",
        )
