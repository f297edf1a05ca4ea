"""A DeltaChannel that is stored whole too often."""

from collections import Counter

from inspector.analysis.audit.advice import (
    named,
)
from inspector.analysis.audit.delta_estimates import (
    STEPS_A_SNAPSHOT,
    UPDATES_A_SNAPSHOT,
    delta_overhead,
)
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.finding import Finding
from inspector.support.units import count, format_size

# Snapshots are too frequent at this many times the default rate.
_TOO_OFTEN = 4


class FrequentSnapshots(Rule):
    name = "frequent-snapshots"
    fix = f"Raise its snapshot_frequency, to {UPDATES_A_SNAPSHOT} or more. Reading the state then replays more writes."

    def screen(self, context: ChannelContext) -> bool:
        return context.channel.is_delta

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        taken = len(channel.snapshots)
        expected = max(channel.writes / UPDATES_A_SNAPSHOT, profile.checkpoints[channel.group] / STEPS_A_SNAPSHOT)
        if taken < 3 or taken < _TOO_OFTEN * expected:
            return None
        spare, due = 0, Counter[str]()
        for point, writes in channel.snapshots:
            spare += point.size if writes // UPDATES_A_SNAPSHOT == due[point.key.ns] else 0
            due[point.key.ns] = writes // UPDATES_A_SNAPSHOT
        total = sum(point.size for point, _ in channel.snapshots)
        return self.finding(
            channel.largest,
            (channel.name,),
            spare - delta_overhead(taken),
            f"The DeltaChannel {named(profile, channel)} is stored whole {taken:,} times for "
            f"{count(channel.writes, 'write')}: {format_size(total)} in all.",
        )
