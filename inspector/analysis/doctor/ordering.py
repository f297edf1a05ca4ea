"""The order of findings: the gravest first, then the newest, and a cause always before its consequences."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.support.keys import Key


def with_causes(findings: Sequence[Finding], rules: Mapping[str, Rule]) -> Iterator[Finding]:
    """Of one thread. Each that no rule has explained is tied to the last finding before it that may have led to it."""
    causes = sorted((each for each in findings if each.key and rules[each.rule].leads_to), key=_made_at, reverse=True)
    for finding in findings:
        earlier = (each for each in causes if _made_at(each) <= _made_at(finding))
        cause = next((each for each in earlier if finding.rule in rules[each.rule].leads_to), None)
        yield replace(finding, explained_at=cause.key) if cause and finding.explained_at is None else finding


def causes_first(groups: Sequence[Sequence[Finding]]) -> Iterator[Sequence[Finding]]:
    """The groups in their order, but that one with a cause of a group's first finding is moved up before it."""
    wanted = {group[0].explained_at for group in groups} - {None}
    at: dict[Key | None, list[int]] = {}
    for place, group in enumerate(groups):
        for key in wanted.intersection(finding.key for finding in group):
            at.setdefault(key, []).append(place)
    listed: set[int] = set()

    def after_its_causes(place: int) -> Iterator[Sequence[Finding]]:
        if place not in listed:
            listed.add(place)
            finding = groups[place][0]
            for other in at.get(finding.explained_at, ()):
                if groups[other][0].rule != finding.rule:
                    yield from after_its_causes(other)
            yield groups[place]

    for place in range(len(groups)):
        yield from after_its_causes(place)


def _made_at(finding: Finding) -> str:
    return finding.key.checkpoint_id if finding.key else ""
