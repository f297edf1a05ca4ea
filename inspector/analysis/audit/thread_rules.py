"""What a thread's state could save. docs/size.md gives each rule's thresholds and how its saving is estimated."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.audit.profile import ChannelProfile, Point, ThreadProfile
from inspector.analysis.finding import Finding, Severity
from inspector.analysis.paths import Path, format_path
from inspector.codec.value import Fields, Items
from inspector.history.channels import END, SENDS, START, is_bookkeeping
from inspector.support.units import count, format_size

SMALLEST_SAVING = 20_000
_WARNING_SAVING = 500_000
_LARGE = 8000
_ID_BYTES = 40
# DeltaChannel's defaults: it stores the whole value at every 100th update, and at least every 5,000 steps.
_UPDATES_A_SNAPSHOT = 100
_STEPS_A_SNAPSHOT = 5000
_COUNTER_BYTES = len(', "counters_since_delta_snapshot": {"": [10, 10]}')
_IDLE_STEPS = 4
_MOSTLY = 0.8

DELTA_FIX = (
    "Declare it as Annotated[list, DeltaChannel(reducer)] (LangGraph 1.3), which stores each item once and the whole "
    "list at every 100th update."
)


def thread_findings(profile: ThreadProfile) -> Iterator[Finding]:
    copied: Counter[tuple[str, str]] = Counter()
    for finding, places in _copies(profile):
        copied.update(places)
        yield finding
    for place, channel in profile.channels.items():
        # What is mostly a copy is cured by not copying it, whatever else is true of it.
        if not channel.points or is_bookkeeping(channel.name) or copied[place] > _MOSTLY * channel.checkpoint_bytes:
            continue
        media = _media(profile, channel)
        yield from filter(None, [media, _growing_list(profile, channel), _rewritten_object(channel)])
        if media is None or media.saving < _MOSTLY * channel.checkpoint_bytes:
            yield from filter(None, [_carried_value(profile, channel)])
        yield from filter(None, [_idle_field(profile, channel)])


def delta_overhead(checkpoints: int) -> int:
    """A DeltaChannel adds its counters to each row's metadata, and drops its key from the checkpoint."""
    return checkpoints * _COUNTER_BYTES


def _finding(rule: str, at: Point, path: Path, saving: float, message: str, fix: str) -> Finding | None:
    if saving < SMALLEST_SAVING:
        return None
    severity: Severity = "warning" if saving >= _WARNING_SAVING else "info"
    return Finding(rule, severity, message, fix, at.key.thread_id, at.key, at.step, path, round(saving))


def _named(channel: ChannelProfile) -> str:
    return f"'{channel.name}'" + (f" in the subgraph '{channel.group}'" if channel.group else "")


def _rewritten_bytes(channel: ChannelProfile) -> int:
    """What the write rows hold beyond what was new, when nodes return the whole value for a small change."""
    new = sum(point.size for point in channel.changes) - channel.kept_bytes
    return channel.write_bytes - new if channel.write_bytes > 2 * new else 0


def _as_delta_channel(profile: ThreadProfile, channel: ChannelProfile) -> int:
    """The checkpoint bytes that a DeltaChannel would not have stored."""
    snapshots, since = 0, dict[str, tuple[int, int]]()
    for point in channel.points:
        updates, steps = since.get(point.key.ns, (0, 0))
        updates, steps = updates + point.is_new, steps + 1
        if updates >= _UPDATES_A_SNAPSHOT or steps >= _STEPS_A_SNAPSHOT:
            snapshots, updates, steps = snapshots + point.size, 0, 0
        since[point.key.ns] = (updates, steps)
    return channel.checkpoint_bytes - snapshots - delta_overhead(profile.checkpoints[channel.group])


def _growing_list(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    changes, largest = channel.changes, channel.largest
    if channel.kind is not Items or len(changes) < 3 or channel.kept_bytes < sum(point.size for point in changes) / 3:
        return None
    rewritten = _rewritten_bytes(channel)
    sizes = [point.size for point in channel.points]
    early = max(sizes[: len(sizes) // 2 + 1])
    growth = (
        "so the total grows with the square of the steps"
        if largest.size > 1.2 * early
        else "mostly as items it already held"
    )
    return _finding(
        "growing-list",
        largest,
        (channel.name,),
        _as_delta_channel(profile, channel) + rewritten,
        f"The list {_named(channel)} grows to {format_size(largest.size)} and is stored whole at each of "
        f"{count(len(sizes), 'step')}, {growth}: {format_size(channel.checkpoint_bytes)} in all."
        + (
            f" Nodes also return the whole list, which repeats {format_size(rewritten)} in write rows."
            if rewritten
            else ""
        ),
        DELTA_FIX
        + (" Have nodes return only the new items." if rewritten else "")
        + (
            " Or trim it: summarise old messages and drop them with RemoveMessage."
            if channel.holds_messages
            else " Or trim it in its reducer."
        ),
    )


def _carried_value(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    largest = channel.largest
    large = [point for point in channel.points if point.size >= max(_LARGE, largest.size // 10)]
    versions = sum(point.is_new for point in large)
    if len(large) < 3 or versions > max(len(large) / 3, 1) or (channel.holds_messages and versions > 1):
        return None
    given = profile.channels.get((channel.group, START))
    in_input = profile.bytes_of(given.pieces & channel.pieces) if given else 0
    stored = sum(point.size for point in large)
    return _finding(
        "carried-value",
        largest,
        (channel.name,),
        stored + channel.write_bytes + in_input - _ID_BYTES * (len(large) + channel.writes),
        f"{_named(channel)} holds {format_size(largest.size)} and is stored at {count(len(large), 'step')}, though it "
        f"has {'only one value' if versions == 1 else f'only {versions} values'}: {format_size(stored)} in all.",
        "Keep it outside the state, in a file, a table or LangGraph's store, and put its id in the state.",
    )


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
    return _finding(
        "inline-media",
        Point(first.key, first.step, 0, True),
        first.path,
        profile.bytes_of(stored + written) - _ID_BYTES * (stored + written).total(),
        f"{_named(channel)} carries {count(len(stored), 'binary or base64 value')}. The costliest, in "
        f"{format_path(first.path)}, is {format_size(profile.piece_sizes[worst])} and is stored "
        f"{stored[worst]:,} times.",
        "Save the media to a file or a bucket, and keep its id or URL in the state. Load it in the node "
        "that calls the model.",
    )


def _rewritten_object(channel: ChannelProfile) -> Finding | None:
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
    return _finding(
        "rewritten-object",
        channel.largest,
        (channel.name,),
        channel.kept_bytes + rewritten,
        f"The object {_named(channel)} ({format_size(channel.largest.size)}) is stored anew for each of "
        f"{count(len(changes) - 1, 'change')}, and {min(channel.kept_bytes / later, 0.99):.0%} of it is "
        f"the same each time{where}.",
        "Split it into channels, so that a node returns only the part it changes"
        + (f" ({format_size(rewritten)} of the saving)" if rewritten else "")
        + ". A SQLite checkpoint still holds every channel, so make the steady part a DeltaChannel, or "
        "keep only its id.",
    )


def _idle_field(profile: ThreadProfile, channel: ChannelProfile) -> Finding | None:
    thread = profile.thread
    ns = channel.points[-1].key.ns
    branch = set(thread.trees[ns].lineage(thread.trees[ns].head))
    points = [point for point in channel.points if point.key.ns == ns and point.key.checkpoint_id in branch]
    last = max((place for place, point in enumerate(points) if point.is_new), default=0)
    idle = points[last + 1 :]
    if len(idle) < _IDLE_STEPS or idle[-1].key != thread.head(ns) or idle[0].size < _LARGE or channel.holds_messages:
        return None
    writers = [
        task.name
        for task in thread.step(points[last].key).tasks
        if any(row.channel == channel.name for row in task.rows)
    ]
    by = "came with the input" if writers == [START] else f"was last written by {', '.join(writers) or 'a node'}"
    return _finding(
        "idle-field",
        points[last],
        (channel.name,),
        sum(point.size for point in idle[1:]),  # the next node has to be able to read it
        f"{_named(channel)} ({format_size(idle[0].size)}) {by} at step {points[last].step}, and stays for "
        f"{count(len(idle), 'more step')}. Reads are not recorded, so later nodes may still use it.",
        "If only one node needs it, make it a local variable of that node. Otherwise clear it in the "
        "last node that reads it.",
    )


def _copies(profile: ThreadProfile) -> Iterator[tuple[Finding, Counter[tuple[str, str]]]]:
    """Content whose home is one channel, stored again in another, in a subgraph or in Sends."""
    groups: dict[tuple[str, str, str, str], Counter[tuple[str, str]]] = {}
    homes = {}
    for place, channel in profile.channels.items():
        if place == (profile.thread.top, START) or not channel.points:
            continue  # the input has to arrive somewhere
        for digest, copies in (channel.pieces + channel.written_pieces).items():
            home = profile.homes.get(digest)
            if home is None or home is channel or (channel.name == START and home.group == channel.group):
                continue
            kind = "sends" if channel.name == SENDS else "channel" if home.group == channel.group else "subgraph"
            name = (kind, home.group, home.name, channel.name if kind == "channel" else channel.group)
            homes[name] = home
            groups.setdefault(name, Counter())[place] += profile.piece_sizes[digest] * copies
    for name, places in groups.items():
        copy = profile.channels[places.most_common(1)[0][0]]
        what = f"{format_size(places.total())} of content from {_named(homes[name])}"
        rule, message, fix = _copy_advice(name[0], what, copy)
        if finding := _finding(rule, copy.largest, (copy.name,), places.total(), message, fix):
            yield finding, places


def _copy_advice(kind: str, what: str, copy: ChannelProfile) -> tuple[str, str, str]:
    if kind == "sends":
        return (
            "copied-into-sends",
            f"{what} is stored again inside Sends.",
            "Send each worker only its own part, or an id.",
        )
    if kind == "subgraph":
        return (
            "copied-into-subgraph",
            f"{what} is stored again in the checkpoints of the subgraph '{copy.group}'.",
            "Give the subgraph a state of only the keys it needs, or compile it with checkpointer=False if it never "
            "has to pause or resume.",
        )
    fix = "Keep it in one channel, and have the other hold an index or an id."
    if copy.name in (END, "__previous__"):
        fix = (
            "Return entrypoint.final(value=..., save=...), so that the result and what is saved are not both the whole."
        )
    return "duplicate-content", f"{what} is stored again in '{copy.name}'.", fix
