"""Running the rules over one thread's profile."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from inspector.analysis.audit.advice import (
    MOSTLY,
)
from inspector.analysis.audit.copies import copies_in
from inspector.analysis.audit.profile import ThreadProfile
from inspector.analysis.audit.rule import ChannelContext, Rule
from inspector.analysis.audit.rules import RULES
from inspector.analysis.finding import Finding
from inspector.codec.channels import is_bookkeeping
from inspector.history.subagents import graph_name


def thread_findings(profile: ThreadProfile, rules: Sequence[Rule] | None = None) -> Iterator[Finding]:
    for finding in _findings(profile, [rule() for rule in RULES] if rules is None else rules):
        yield replace(finding, graph=finding.key and graph_name(profile.thread, finding.key.ns))


def _findings(profile: ThreadProfile, rules: Sequence[Rule]) -> Iterator[Finding]:
    copied: Counter[tuple[str, str]] = Counter()
    for copy in copies_in(profile):
        copied.update(copy.places)
        yield from filter(None, (rule.check_copy(profile, copy) for rule in rules))
    for place, channel in profile.channels.items():
        is_state = bool(channel.points) and not is_bookkeeping(channel.name)
        context = ChannelContext(profile, channel, is_state and copied[place] <= MOSTLY * channel.checkpoint_bytes, {})
        for rule in rules:
            if rule.screen(context) and (finding := rule.check(context)):
                context.found[rule.name] = finding
                yield finding
