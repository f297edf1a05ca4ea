"""Binary or base64 data in the state."""

from collections import Counter

from inspector.analysis.audit.advice import (
    ID_BYTES,
    named,
)
from inspector.analysis.audit.profile import Point
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.finding import Finding
from inspector.support.paths import format_path
from inspector.support.units import count, format_size


class InlineMedia(Rule):
    name = "inline-media"
    fix = (
        "Save the media to a file or a bucket, and keep its id or URL in the state. Load it in the node that calls "
        "the model."
    )

    def screen(self, context: ChannelContext) -> bool:
        return context.has_own_values

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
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
        return self.finding(
            Point(first.key, first.step, 0, True),
            first.path,
            profile.bytes_of(stored + written) - ID_BYTES * (stored + written).total(),
            f"{named(profile, channel)} carries {count(len(stored), 'binary or base64 value')}. The costliest, in "
            f"{format_path(first.path)}, is {format_size(profile.piece_sizes[worst])} and is stored "
            f"{stored[worst]:,} times.",
        )
