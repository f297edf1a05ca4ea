"""A large object that is stored anew for each small change."""

from inspector.analysis.audit.advice import LARGE, entrypoint_fix, named
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.finding import Finding
from inspector.codec.value import Fields
from inspector.support.units import count, format_size


class RewrittenObject(Rule):
    name = "rewritten-object"
    fix = "Split it into channels, so that a node returns only the part it changes"

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        changes = channel.changes
        later = sum(point.size for point in changes[1:])
        if (
            channel.kind is not Fields
            or len(changes) < 3
            or channel.largest.size < LARGE
            or channel.kept_bytes < 0.6 * later
        ):
            return None
        steady = [name for name, kept in channel.kept_fields.most_common(3) if kept > channel.kept_bytes / 10]
        where = f", mostly in {', '.join(map(repr, steady))}" if steady else ""
        rewritten = channel.rewritten_bytes
        share = f" ({format_size(rewritten)} of the saving)" if rewritten else ""
        return self.finding(
            channel.largest,
            (channel.name,),
            channel.kept_bytes + rewritten,
            f"The object {named(profile, channel)} ({format_size(channel.largest.size)}) is stored anew for each of "
            f"{count(len(changes) - 1, 'change')}, and {min(channel.kept_bytes / later, 0.99):.0%} of it is "
            f"the same each time{where}.",
            entrypoint_fix(channel) or f"{self.fix}{share}.{profile.layout.split_object}",
        )
