"""Findings as lines."""

import re
from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.finding import Finding
from inspector.history.namespaces import without_ids
from inspector.render.text import fit, line, width_of, wrap
from inspector.render.threads import STATUS_MARKS
from inspector.support.paths import format_path
from inspector.support.shell import printable_shell_line
from inspector.support.units import format_size

SEVERITY_MARKS = {"error": ("✗", "bad"), "warning": ("▲", "warning"), "info": ("•", "number")}
_SENTENCE_END = re.compile(r"\.(?= [A-Z])")
_GIST = re.compile(": ")
_ASKED = re.compile(" for (a decision|an answer)")
UNWRAPPED = 1 << 20
ESTIMATES_NOTE = "Savings are estimates. Two findings about one channel may count the same bytes."


def finding_title(finding: Finding, with_saving: bool = True) -> Text:
    saving = f"≈{format_size(finding.saving)}" if finding.saving else ""
    mark, role = SEVERITY_MARKS[finding.severity]
    return line(
        (mark, role), f" {saving:>8}  " if with_saving else " ", (finding.rule, role), "  ", finding_place(finding)
    )


def finding_line(finding: Finding, width: int) -> Text:
    """Its first sentence. One that ends in an error's own words loses its middle, and not those."""
    mark, role = STATUS_MARKS.get(finding.rule) or SEVERITY_MARKS[finding.severity]
    rule = "" if finding.rule in STATUS_MARKS else f"{finding.rule}: "
    start = line((f"{mark} {rule}", role), ("(inferred) " * finding.is_inferred, "dim"))
    room, message = width - start.cell_len, " ".join(finding.message[:2000].split())
    sentence = message[: end.end()] if (end := _outside_brackets(message, _SENTENCE_END)) else message
    if width_of(sentence) > room and finding.rule == "interrupted" and (asked := _ASKED.search(sentence)):
        sentence = f"Waiting{sentence[asked.start() :]}"
    elif width_of(sentence) > room and (split := _outside_brackets(sentence, _GIST)):
        head, gist = sentence[: split.start()], sentence[split.start() :]
        kept = max(room - width_of(gist), room // 3)
        sentence = (head if width_of(head) <= kept else f"{next(wrap(head, kept - 1))}…") + gist
    return line(start, fit(sentence, room))


def _outside_brackets(text: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    """A call's arguments may hold anything."""
    return next(
        (m for m in pattern.finditer(text) if text.count("(", 0, m.start()) <= text.count(")", 0, m.start())), None
    )


def finding_place(finding: Finding) -> Text:
    step = None if finding.step is None else f"step {finding.step}"
    threads = f"{finding.thread_id} +{len(finding.other_threads):,}" if finding.other_threads else finding.thread_id
    subgraph = finding.graph or (finding.key and without_ids(finding.key.ns))
    where = " · ".join(filter(None, [threads, subgraph, step, format_path(finding.path)]))
    return line((where[:400], "key"), (" (inferred)" * finding.is_inferred, "dim"))


def finding_body(finding: Finding, width: int, with_fix: bool = True) -> Iterator[Text]:
    yield from map(line, wrap(finding.message, width))
    yield from fix_lines(finding, width) if with_fix else ()


def fix_lines(finding: Finding, width: int) -> Iterator[Text]:
    return _labelled("Fix: ", finding.fix, width)


def command_lines(words: list[str] | None, width: int = UNWRAPPED) -> Iterator[Text]:
    """Wrapped, it can no longer be pasted."""
    return _labelled("See: ", printable_shell_line(words), width) if words else iter(())


def _labelled(label: str, text: str, width: int) -> Iterator[Text]:
    for number, part in enumerate(wrap(text, width - len(label))):
        yield line((" " * len(label) if number else label, "good"), part)
