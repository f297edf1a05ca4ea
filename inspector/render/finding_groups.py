"""Findings of one kind under one heading, so that many of them do not bury another."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeAlias

from rich.text import Text

from inspector.analysis.finding import Finding, Severity
from inspector.render.findings import SEVERITY_MARKS
from inspector.render.text import line
from inspector.support.errors import listing
from inspector.support.units import count

_SMALLEST_GROUP = 3
_EXAMPLES: dict[Severity, int] = {"error": 8, "warning": 5, "info": 3}
# Of findings that differ only in such things as numbers and ids.
_EXAMPLES_ALIKE = 3
_VARYING = re.compile(r"[\w-]*\d[\w.-]*")
# A rule, a severity, and the rule of the finding that explains it.
Kind: TypeAlias = tuple[str, Severity, str | None]


class Group(NamedTuple):
    """With only one finding, it has no heading."""

    kind: Kind
    examples: list[Finding]
    rest: list[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [*self.examples, *self.rest]

    @property
    def is_single(self) -> bool:
        return len(self.examples) == 1 and not self.rest


def grouped(findings: list[Finding]) -> Iterator[Group]:
    """Each kind where its first finding stood. One or two of a kind stay where they are.

    What another finding explains is a kind apart, or it would be moved up before its cause.
    """
    rules_at = {finding.key: finding.rule for finding in findings if finding.key}
    kinds = [(each.rule, each.severity, each.explained_at and rules_at.get(each.explained_at)) for each in findings]
    members: dict[Kind, list[Finding]] = {}
    for finding, kind in zip(findings, kinds, strict=True):
        members.setdefault(kind, []).append(finding)
    for finding, kind in zip(findings, kinds, strict=True):
        if len(members[kind]) < _SMALLEST_GROUP:
            yield Group(kind, [finding], [])
        elif finding is members[kind][0]:
            yield _with_examples(kind, members[kind])


def ungrouped(findings: list[Finding]) -> Iterator[Group]:
    return (Group((finding.rule, finding.severity, None), [finding], []) for finding in findings)


def _with_examples(kind: Kind, findings: list[Finding]) -> Group:
    """Those that differ come first, so that the one odd error among a thousand is shown."""
    firsts: dict[str, int] = {}
    for place, finding in enumerate(findings):
        firsts.setdefault(_VARYING.sub("#", finding.message), place)
        if len(firsts) == _EXAMPLES[finding.severity]:
            break
    chosen = set(firsts.values())
    chosen.update(
        [place for place in range(_EXAMPLES_ALIKE) if place not in chosen][: max(_EXAMPLES_ALIKE - len(chosen), 0)]
    )
    return Group(
        kind, [findings[place] for place in sorted(chosen)], [f for at, f in enumerate(findings) if at not in chosen]
    )


def group_title(group: Group) -> Text:
    (rule, severity, _), findings = group.kind, group.findings
    mark, role = SEVERITY_MARKS[severity]
    counts = f"{count(len(findings), 'finding')} in {count(len(_threads(findings)), 'thread')}"
    return line((f"{mark} {rule}", role), "  ", (counts, "strong"))


def rest_note(group: Group) -> str:
    threads = _threads(group.rest)
    return f"… and {len(group.rest):,} more" + (f", in {listing(threads, 3)}" if threads else "")


def _threads(findings: Iterable[Finding]) -> list[str]:
    ids = (each for finding in findings for each in (finding.thread_id, *finding.other_threads))
    return [each for each in dict.fromkeys(ids) if each is not None]
