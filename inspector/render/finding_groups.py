"""Findings of one kind under one heading, so that many of them do not bury another."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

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


class Group(NamedTuple):
    """With only one finding, it has no heading."""

    examples: list[Finding]
    rest: list[Finding]

    @property
    def findings(self) -> list[Finding]:
        return [*self.examples, *self.rest]

    @property
    def is_single(self) -> bool:
        return len(self.examples) == 1 and not self.rest

    @property
    def kind(self) -> tuple[str, Severity]:
        return self.examples[0].rule, self.examples[0].severity


def grouped(findings: list[Finding]) -> Iterator[Group]:
    """Each kind where its first finding stood. One or two of a kind stay where they are."""
    kinds: dict[tuple[str, Severity], list[Finding]] = {}
    for finding in findings:
        kinds.setdefault((finding.rule, finding.severity), []).append(finding)
    for finding in findings:
        kind = kinds[finding.rule, finding.severity]
        if len(kind) < _SMALLEST_GROUP:
            yield Group([finding], [])
        elif finding is kind[0]:
            yield _with_examples(kind)


def ungrouped(findings: list[Finding]) -> Iterator[Group]:
    return (Group([finding], []) for finding in findings)


def _with_examples(findings: list[Finding]) -> Group:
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
        [findings[place] for place in sorted(chosen)], [f for at, f in enumerate(findings) if at not in chosen]
    )


def group_title(group: Group) -> Text:
    (rule, severity), findings = group.kind, group.findings
    mark, role = SEVERITY_MARKS[severity]
    counts = f"{count(len(findings), 'finding')} in {count(len(_threads(findings)), 'thread')}"
    return line((f"{mark} {rule}", role), "  ", (counts, "strong"))


def rest_note(group: Group) -> str:
    threads = _threads(group.rest)
    return f"… and {len(group.rest):,} more" + (f", in {listing(threads, 3)}" if threads else "")


def _threads(findings: Iterable[Finding]) -> list[str]:
    ids = (each for finding in findings for each in (finding.thread_id, *finding.other_threads))
    return [each for each in dict.fromkeys(ids) if each is not None]
