"""What a thread's state could save. docs/size.md gives each rule's thresholds and how its saving is estimated."""

from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from inspector.analysis.audit.advice import ENTRYPOINT_CHANNELS, MOSTLY, advice, named
from inspector.analysis.audit.agent_advice import FILES_FIX, bulk_of, holds_agent_files, messages_fix
from inspector.analysis.audit.copy_rules import copy_findings
from inspector.analysis.audit.profile import ChannelProfile, Point, ThreadProfile
from inspector.analysis.finding import Finding
from inspector.codec.channels import END, START, is_bookkeeping
from inspector.codec.value import Fields, Items, Scalar
from inspector.history.subagents import graph_name
from inspector.support.errors import listing
from inspector.support.paths import format_path
from inspector.support.units import count, format_size

_LARGE = 8000
_ID_BYTES = 40
# DeltaChannel's defaults: it stores the whole value at every 100th update, and at least every 5,000 steps.
_UPDATES_A_SNAPSHOT = 100
_STEPS_A_SNAPSHOT = 5000
_COUNTER_BYTES = len(', "counters_since_delta_snapshot": {"": [10, 10]}')
_IDLE_STEPS = 4
# A carried value wastes as much as two spare copies of a large one, and is itself worth replacing with an id.
_CARRIED_WASTE = 2 * _LARGE
_SMALLEST_CARRIED = 500
# Snapshots are too frequent at this many times the default rate.
_TOO_OFTEN = 4

DELTA_FIX = (
    "Declare it as Annotated[list, DeltaChannel(reducer)] (LangGraph 1.3), which stores each item once and the whole "
    "list at every 100th update."
)
_TEXT_FIX = (
    "Declare it as Annotated[str, DeltaChannel(reducer)] (LangGraph 1.3), with a reducer that joins the parts. That "
    "stores each part once and the whole text at every 100th update."
)
_RESULT_FIX = "Return entrypoint.final(value=..., save=...), with only what the caller needs as the value."
_SAVED_FIX = "Keep it in a table or LangGraph's store and save only its id with entrypoint.final(save=...), or trim it."


def thread_findings(profile: ThreadProfile) -> Iterator[Finding]:
    for finding in _findings(profile):
        yield replace(finding, graph=finding.key and graph_name(profile.thread, finding.key.ns))


def _findings(profile: ThreadProfile) -> Iterator[Finding]:
    copied: Counter[tuple[str, str]] = Counter()
    for finding, places in copy_findings(profile):
        copied.update(places)
        yield finding
    for place, channel in profile.channels.items():
        if channel.is_delta:
            yield from filter(None, [_rewritten_delta(profile, channel), _frequent_snapshots(profile, channel)])
        # What is mostly a copy is cured by not copying it, whatever else is true of it.
        if not channel.points or is_bookkeeping(channel.name) or copied[place] > MOSTLY * channel.checkpoint_bytes:
            continue
        media = _media(profile, channel)
        yield from filter(None, [media])
        if channel.is_delta:
            continue  # its stored values are snapshots, which the rules below would misread
        changing = _growing(profile, channel) or _rewritten_object(profile, channel)
        yield from filter(None, [changing])
        if media is None or media.saving < MOSTLY * channel.checkpoint_bytes:
            yield from filter(None, [_carried_value(profile, channel, is_explained=changing is not None)])
        yield from filter(None, [_idle_field(profile, channel)])


def delta_overhead(checkpoints: int) -> int:
    """A DeltaChannel adds its counters to each row's metadata, and drops its key from the checkpoint."""
    return checkpoints * _COUNTER_BYTES


def _rewritten_bytes(channel: ChannelProfile) -> int:
    """What the write rows hold beyond what was new, when nodes return the whole value for a small change."""
    new = sum(point.size for point in channel.changes) - channel.kept_bytes
    return channel.write_bytes - new if channel.write_bytes > 2 * new else 0


def _as_delta_channel(profile: ThreadProfile, channel: ChannelProfile) -> int:
    """The checkpoint bytes that a DeltaChannel would not have stored, less the write rows that it would add."""
    snapshots, since = 0, dict[str, tuple[int, int]]()
    for point in channel.points:
        updates, steps = since.get(point.key.ns, (0, 0))
        updates, steps = updates + point.is_new, steps + 1
        if updates >= _UPDATES_A_SNAPSHOT or steps >= _STEPS_A_SNAPSHOT:
            snapshots, updates, steps = snapshots + point.size, 0, 0
        since[point.key.ns] = (updates, steps)
    added = snapshots + channel.unwritten_bytes + delta_overhead(profile.checkpoints[channel.group])
    return channel.checkpoint_bytes - added


def _growing(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    changes, largest = channel.changes, channel.largest
    if channel.kind not in (Items, Scalar) or len(changes) < 3:
        return None
    if channel.kept_bytes < sum(point.size for point in changes) / 3:
        return None
    noun, parts = ("list", "items") if channel.kind is Items else ("text", "text")
    rewritten = _rewritten_bytes(channel)
    sizes = [point.size for point in channel.points if not point.is_shared]
    early = max(sizes[: len(sizes) // 2 + 1])
    growth = (
        "so the total grows with the square of the steps"
        if largest.size > 1.2 * early
        else f"mostly as {parts} it already held"
    )
    if channel.name in ENTRYPOINT_CHANNELS:
        saving = channel.checkpoint_bytes + rewritten - largest.size
        fix = _RESULT_FIX if channel.name == END else _SAVED_FIX
    else:
        saving = _as_delta_channel(profile, channel) + rewritten
        fix = messages_fix(profile, channel) or (
            (DELTA_FIX if channel.kind is Items else _TEXT_FIX)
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
    return advice(
        f"growing-{noun}",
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


def _rewritten_delta(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    again = channel.bytes_written_again
    if channel.largest_write is None or again < channel.write_bytes / 3:
        return None
    return advice(
        "rewritten-delta",
        channel.largest_write,
        (channel.name,),
        again,
        f"The DeltaChannel {named(profile, channel)} has {format_size(channel.write_bytes)} of write rows, and "
        f"{format_size(again)} of that is content that an earlier write already held.",
        FILES_FIX
        if holds_agent_files(profile, channel)
        else "Have nodes return only what they add or change. A subgraph or a subagent returns its whole state, so "
        "call it from a node that passes on only the difference.",
    )


def _frequent_snapshots(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    taken = len(channel.snapshots)
    expected = max(channel.writes / _UPDATES_A_SNAPSHOT, profile.checkpoints[channel.group] / _STEPS_A_SNAPSHOT)
    if taken < 3 or taken < _TOO_OFTEN * expected:
        return None
    spare, due = 0, Counter[str]()
    for point, writes in channel.snapshots:
        spare += point.size if writes // _UPDATES_A_SNAPSHOT == due[point.key.ns] else 0
        due[point.key.ns] = writes // _UPDATES_A_SNAPSHOT
    return advice(
        "frequent-snapshots",
        channel.largest,
        (channel.name,),
        spare - delta_overhead(taken),
        f"The DeltaChannel {named(profile, channel)} is stored whole {taken:,} times for "
        f"{count(channel.writes, 'write')}: {format_size(sum(point.size for point, _ in channel.snapshots))} in all.",
        f"Raise its snapshot_frequency, to {_UPDATES_A_SNAPSHOT} or more. Reading the state then replays more writes.",
    )


def _carried_value(profile: ThreadProfile, channel: ChannelProfile, is_explained: bool) -> Finding | None:
    """If another rule explains how it changes, only a value that seldom does is also a carried one."""
    largest = channel.largest
    large = [point for point in channel.points if point.stored >= max(_SMALLEST_CARRIED, largest.size // 10)]
    versions = sum(point.is_new for point in large)
    stored, wasted = sum(point.size for point in large), sum(point.size for point in large if not point.is_new)
    if len(large) < 3 or wasted < max(_CARRIED_WASTE, stored / 3) or (channel.holds_messages and versions > 1):
        return None
    if is_explained and versions > max(len(large) / 3, 1):
        return None
    given = profile.channels.get((channel.group, START))
    in_input = profile.bytes_of(given.pieces & channel.pieces) if given else 0
    total = stored + channel.write_bytes + in_input
    returned = [point for point in large if point.is_written and not point.is_new]
    if 2 * len(returned) > len(large) - versions:
        nodes = listing(list(dict.fromkeys(_writers(profile, channel, returned[-1]))))
        again = f" It is returned unchanged at {count(len(returned), 'step')}, last by {nodes or 'a node'}."
        # Every write is stored anew, so no change of the value's type would help.
        fix = (
            "Stop returning the unchanged value: a node need return only the keys it changes. That alone saves "
            f"{format_size(sum(point.size for point in returned))} of write rows. To save the rest, keep it in a file, "
            "a table or LangGraph's store, and put its id in the state."
        )
    else:
        again = ""
        fix = "Keep it outside the state, in a file, a table or LangGraph's store, and put its id in the state."
        fix += profile.layout.carried_value if channel.kind is Scalar else ""
    return advice(
        "carried-value",
        largest,
        (channel.name,),
        total - _ID_BYTES * (len(large) + channel.writes),
        f"{named(profile, channel)} holds {format_size(largest.size)} and is stored at {count(len(large), 'step')}, "
        f"though it has {'only one value' if versions == 1 else f'only {versions} values'}: {format_size(total)} "
        f"in all, with its write rows{' and the input' if in_input else ''}.{again}",
        fix,
    )


def _writers(profile: ThreadProfile, channel: ChannelProfile, at: Point) -> list[str]:
    tasks = profile.thread.step(at.key).tasks
    return [task.name for task in tasks if any(row.channel == channel.name for row in task.rows)]


def _media(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    stored = Counter(
        {
            digest: channel.pieces[digest]
            for name, digest in profile.media
            if name == channel.name and channel.pieces[digest] > 1
        }
    )
    if not stored:
        return None
    written = Counter({digest: channel.written_pieces[digest] for digest in stored})
    worst = max(stored, key=lambda digest: profile.piece_sizes[digest] * stored[digest])
    first = profile.media[channel.name, worst]
    return advice(
        "inline-media",
        Point(first.key, first.step, 0, True),
        first.path,
        profile.bytes_of(stored + written) - _ID_BYTES * (stored + written).total(),
        f"{named(profile, channel)} carries {count(len(stored), 'binary or base64 value')}. The costliest, in "
        f"{format_path(first.path)}, is {format_size(profile.piece_sizes[worst])} and is stored "
        f"{stored[worst]:,} times.",
        "Save the media to a file or a bucket, and keep its id or URL in the state. Load it in the node "
        "that calls the model.",
    )


def _rewritten_object(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    changes = channel.changes
    later = sum(point.size for point in changes[1:])
    if (
        channel.kind is not Fields
        or len(changes) < 3
        or channel.largest.size < _LARGE
        or channel.kept_bytes < 0.6 * later
    ):
        return None
    steady = [name for name, kept in channel.kept_fields.most_common(3) if kept > channel.kept_bytes / 10]
    where = f", mostly in {', '.join(map(repr, steady))}" if steady else ""
    rewritten = _rewritten_bytes(channel)
    return advice(
        "rewritten-object",
        channel.largest,
        (channel.name,),
        channel.kept_bytes + rewritten,
        f"The object {named(profile, channel)} ({format_size(channel.largest.size)}) is stored anew for each of "
        f"{count(len(changes) - 1, 'change')}, and {min(channel.kept_bytes / later, 0.99):.0%} of it is "
        f"the same each time{where}.",
        (_RESULT_FIX if channel.name == END else _SAVED_FIX)
        if channel.name in ENTRYPOINT_CHANNELS
        else "Split it into channels, so that a node returns only the part it changes"
        + (f" ({format_size(rewritten)} of the saving)" if rewritten else "")
        + f".{profile.layout.split_object}",
    )


def _idle_field(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    thread = profile.thread
    ns = channel.points[-1].key.ns
    branch = set(thread.trees[ns].lineage(thread.trees[ns].head))
    points = [point for point in channel.points if point.key.ns == ns and point.key.checkpoint_id in branch]
    last = max((place for place, point in enumerate(points) if point.is_new or point.is_written), default=0)
    idle = points[last + 1 :]
    if len(idle) < _IDLE_STEPS or idle[-1].key != thread.head(ns) or idle[0].size < _LARGE or channel.holds_messages:
        return None
    writers = _writers(profile, channel, points[last])
    by = "came with the input" if writers == [START] else f"was last written by {', '.join(writers) or 'a node'}"
    return advice(
        "idle-field",
        points[last],
        (channel.name,),
        sum(point.stored for point in idle[1:]),  # the next node has to be able to read it
        f"{named(profile, channel)} ({format_size(idle[0].size)}) {by} at step {points[last].step}, and stays for "
        f"{count(len(idle), 'more step')}. Reads are not recorded, so later nodes may still use it.",
        "If only one node needs it, make it a local variable of that node. Otherwise clear it in the "
        "last node that reads it.",
    )
