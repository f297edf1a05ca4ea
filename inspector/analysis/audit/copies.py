"""Content whose home is one channel, stored again in another, in a subgraph or in Sends."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from inspector.analysis.audit.advice import (
    MOSTLY,
    SMALLEST_SAVING,
    named,
)
from inspector.analysis.audit.profile import ChannelProfile, ThreadProfile
from inspector.codec.channels import SENDS, START, is_bookkeeping
from inspector.support.units import format_size

# Bytes, by graph and channel.
_Places = Counter[tuple[str, str]]
_MOST_NAMED = 3


class Copy(NamedTuple):
    into: str  # "channel", "subgraph" or "sends"
    # The channels that hold most of the original and of the copies.
    source: ChannelProfile
    holder: ChannelProfile
    places: _Places
    # How much, and from where, as the start of a sentence.
    what: str


def copies_in(profile: ThreadProfile) -> Iterator[Copy]:
    """Those that are large enough to report."""
    groups: dict[tuple[str, ...], tuple[_Places, _Places]] = {}
    for place, channel in profile.channels.items():
        if place == (profile.thread.top, START):
            continue  # the input has to arrive somewhere
        for digest, copies in (channel.pieces + channel.written_pieces).items():
            home = profile.homes.get(digest)
            if home is None or home is channel or (channel.name == START and home.group == channel.group):
                continue
            name: tuple[str, ...]
            if channel.name == SENDS:
                if not _is_sent_needlessly(profile, channel, home, digest):
                    continue
                name = ("sends", home.group, home.name, channel.group)
            elif home.group != channel.group:
                name, home = ("subgraph", channel.group), _passed_as(profile, channel, home, digest)
            elif channel.points:
                name = ("channel", home.group, home.name, channel.name)
            else:
                continue
            sources, places = groups.setdefault(name, (Counter(), Counter()))
            sources[home.group, home.name] += profile.piece_sizes[digest] * copies
            places[place] += profile.piece_sizes[digest] * copies
    for name, (sources, places) in groups.items():
        if places.total() >= SMALLEST_SAVING:
            source = profile.channels[sources.most_common(1)[0][0]]
            holder = profile.channels[max(places, key=lambda place: (not is_bookkeeping(place[1]), places[place]))]
            what = f"{format_size(places.total())} of content from {_listed(profile, sources)}"
            yield Copy(name[0], source, holder, places, what)


def _is_sent_needlessly(profile: ThreadProfile, sends: ChannelProfile, home: ChannelProfile, digest: bytes) -> bool:
    """A worker needs its own part, as a tool needs its call. It could do without what is shared, or a whole channel."""
    if max(sends.written_pieces[digest], sends.most_sends[digest]) > 1:
        return True
    is_plain = not (home.holds_messages or home.is_delta)
    return is_plain and profile.piece_sizes[digest] > MOSTLY * home.largest.size


def _passed_as(profile: ThreadProfile, copy: ChannelProfile, home: ChannelProfile, digest: bytes) -> ChannelProfile:
    """Graphs share state by name, so the source is the channel that holds the piece on both sides, if one does."""
    inner = [copy] if copy.name != START else (c for c in profile.channels.values() if c.group == copy.group)
    for channel in inner:
        outer = profile.channels.get((home.group, channel.name))
        if outer and not is_bookkeeping(outer.name) and outer.holds(digest) and channel.holds(digest):
            return outer
    return home


def _listed(profile: ThreadProfile, sources: _Places) -> str:
    names = [named(profile, profile.channels[place]) for place, _ in sources.most_common(_MOST_NAMED)]
    if len(sources) > _MOST_NAMED:
        names.append(f"{len(sources) - _MOST_NAMED:,} more")
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
