"""What a channel would cost as a DeltaChannel."""

from inspector.analysis.audit.profile import ChannelProfile, ThreadProfile

# DeltaChannel's defaults: it stores the whole value at every 100th update, and at least every 5,000 steps.
UPDATES_A_SNAPSHOT = 100
STEPS_A_SNAPSHOT = 5000
_COUNTER_BYTES = len(', "counters_since_delta_snapshot": {"": [10, 10]}')


def delta_overhead(checkpoints: int) -> int:
    """A DeltaChannel adds its counters to each row's metadata, and drops its key from the checkpoint."""
    return checkpoints * _COUNTER_BYTES


def as_delta_channel(profile: ThreadProfile, channel: ChannelProfile) -> int:
    """The checkpoint bytes that a DeltaChannel would not have stored, less the write rows that it would add."""
    snapshots, since = 0, dict[str, tuple[int, int]]()
    for point in channel.points:
        updates, steps = since.get(point.key.ns, (0, 0))
        updates, steps = updates + point.is_new, steps + 1
        if updates >= UPDATES_A_SNAPSHOT or steps >= STEPS_A_SNAPSHOT:
            snapshots, updates, steps = snapshots + point.size, 0, 0
        since[point.key.ns] = (updates, steps)
    added = snapshots + channel.unwritten_bytes + delta_overhead(profile.checkpoints[channel.group])
    return channel.checkpoint_bytes - added
