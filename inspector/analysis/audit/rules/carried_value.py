"""A value that seldom changes, and is stored at every step."""

from inspector.analysis.audit.advice import ID_BYTES, LARGE, MOSTLY, named
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.audit.rules.growing import GrowingList, GrowingText
from inspector.analysis.audit.rules.inline_media import InlineMedia
from inspector.analysis.audit.rules.rewritten_object import RewrittenObject
from inspector.analysis.finding import Finding
from inspector.codec.channels import START
from inspector.codec.value import Scalar
from inspector.support.errors import listing
from inspector.support.units import count, format_size

# A carried value wastes as much as two spare copies of a large one, and is itself worth replacing with an id.
_CARRIED_WASTE = 2 * LARGE
_SMALLEST_CARRIED = 500
_ABOUT_CHANGES = (GrowingList.name, GrowingText.name, RewrittenObject.name)


class CarriedValue(Rule):
    name = "carried-value"
    fix = "Keep it outside the state, in a file, a table or LangGraph's store, and put its id in the state."

    def screen(self, context: ChannelContext) -> bool:
        media = context.found.get(InlineMedia.name)
        return super().screen(context) and not (media and media.saving >= MOSTLY * context.channel.checkpoint_bytes)

    def check(self, context: ChannelContext) -> Finding | None:
        profile, channel = context.profile, context.channel
        largest = channel.largest
        large = [point for point in channel.points if point.stored >= max(_SMALLEST_CARRIED, largest.size // 10)]
        versions = sum(point.is_new for point in large)
        stored, wasted = sum(point.size for point in large), sum(point.size for point in large if not point.is_new)
        if len(large) < 3 or wasted < max(_CARRIED_WASTE, stored / 3) or (channel.holds_messages and versions > 1):
            return None
        # If another rule explains how it changes, only a value that seldom does is also a carried one.
        if versions > max(len(large) / 3, 1) and any(name in context.found for name in _ABOUT_CHANGES):
            return None
        given = profile.channels.get((channel.group, START))
        in_input = profile.bytes_of(given.pieces & channel.pieces) if given else 0
        total = stored + channel.write_bytes + in_input
        returned = [point for point in large if point.is_written and not point.is_new]
        if 2 * len(returned) > len(large) - versions:
            nodes = listing(list(dict.fromkeys(profile.writers(channel, returned[-1]))))
            again = f" It is returned unchanged at {count(len(returned), 'step')}, last by {nodes or 'a node'}."
            # Every write is stored anew, so no change of the value's type would help.
            fix = (
                "Stop returning the unchanged value: a node need return only the keys it changes. That alone saves "
                f"{format_size(sum(point.size for point in returned))} of write rows. To save the rest, keep it in a "
                "file, a table or LangGraph's store, and put its id in the state."
            )
        else:
            again = ""
            fix = self.fix + (profile.layout.carried_value if channel.kind is Scalar else "")
        return self.finding(
            largest,
            (channel.name,),
            total - ID_BYTES * (len(large) + channel.writes),
            f"{named(profile, channel)} holds {format_size(largest.size)} and is stored at "
            f"{count(len(large), 'step')}, though it has "
            f"{'only one value' if versions == 1 else f'only {versions} values'}: {format_size(total)} in all, "
            f"with its write rows{' and the input' if in_input else ''}.{again}",
            fix,
        )
