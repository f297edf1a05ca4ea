"""Findings as lines."""

from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.finding import Finding
from inspector.history.namespaces import without_ids
from inspector.render.text import line, wrap
from inspector.support.paths import format_path
from inspector.support.shell import printable_shell_line
from inspector.support.units import format_size

SEVERITY_MARKS = {"error": ("✗", "bad"), "warning": ("▲", "warning"), "info": ("•", "number")}
UNWRAPPED = 1 << 20
ESTIMATES_NOTE = "Savings are estimates. Two findings about one channel may count the same bytes."


def finding_title(finding: Finding, with_saving: bool = True) -> Text:
    saving = f"≈{format_size(finding.saving)}" if finding.saving else ""
    mark, role = SEVERITY_MARKS[finding.severity]
    return line(
        (mark, role), f" {saving:>8}  " if with_saving else " ", (finding.rule, role), "  ", finding_place(finding)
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
