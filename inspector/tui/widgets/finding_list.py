"""A list of findings, in which many of one kind fold into a heading and a few examples."""

from collections.abc import Callable, Iterator
from typing import ClassVar, Literal, NamedTuple

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from inspector.api.checks import Finding
from inspector.render.finding_groups import Group, group_title, rest_note
from inspector.render.findings import finding_place, finding_title
from inspector.render.text import fit, line, width_of
from inspector.tui.jobs import Jobs
from inspector.tui.widgets.line_list import LineList

_LEAST_EXCERPT = 40


class FindingRow(NamedTuple):
    kind: Literal["single", "heading", "member", "rest"]
    # A heading stands for its first finding, and so does the row that counts the rest.
    finding: Finding
    group: Group
    label: Text | None = None


class FindingList(LineList[FindingRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,o", "open", "Go to the step and the field", id="open-finding"),
        Binding("l,right", "fold(True)", "Show all of this kind", id="unfold-findings"),
        Binding("h,left", "fold(False)", "Show only examples of this kind", id="fold-findings"),
    ]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "go to step"), ("y", "copy"), ("c", "copy command"), ("r", "again")]

    class Opened(Message):
        pass

    def __init__(self, jobs: Jobs, id: str) -> None:
        super().__init__(jobs, id)
        self._groups: list[Group] = []
        self._unfolded: set[object] = set()
        self._has_savings = False

    @property
    def finding(self) -> Finding | None:
        return self.current.finding if self.current else None

    def show(self, groups: list[Group], chosen: FindingRow | None) -> None:
        """The cursor stays on `chosen`, or goes to its kind's heading if it is no longer an example."""
        self._groups = groups
        self._has_savings = any(group.examples[0].saving for group in groups)
        rows = [row for group in groups for row in self._rows(group)]
        alike = [at for at, row in enumerate(rows) if chosen and row.group.kind == chosen.group.kind]
        same = [at for at in alike if chosen and rows[at].finding == chosen.finding]
        exact = [at for at in same if chosen and rows[at].kind == chosen.kind]
        self.set_items(rows, (exact or same or alike or [0])[0], hold_place=bool(same))

    def _rows(self, group: Group) -> Iterator[FindingRow]:
        if group.is_single:
            yield FindingRow("single", group.examples[0], group)
            return
        is_folded = group.kind not in self._unfolded
        yield FindingRow("heading", group.examples[0], group, group_title(group))
        yield from (FindingRow("member", each, group) for each in (group.examples if is_folded else group.findings))
        if is_folded and group.rest:
            yield FindingRow("rest", group.rest[0], group, line("  ▸ ", (rest_note(group), "dim")))

    def draw(self, item: FindingRow, part: int, width: int) -> Text:
        if item.label is not None:
            return fit(item.label, width)
        finding = item.finding
        title = (
            line("    ", finding_place(finding)) if item.kind == "member" else finding_title(finding, self._has_savings)
        )
        has_room = width - width_of(title.plain) >= _LEAST_EXCERPT
        return fit(line(title, (f"  {finding.message[:width]}" * has_room, "dim")), width)

    def searchable(self) -> Callable[[FindingRow], str]:
        def text_of(row: FindingRow) -> str:
            findings = row.group.rest if row.kind == "rest" else [] if row.kind == "heading" else [row.finding]
            return " ".join(f"{finding_title(finding).plain} {finding.message}" for finding in findings)

        return text_of

    def action_open(self) -> None:
        if self.current and self.current.kind == "rest":
            self.action_fold(True)
        else:
            self.post_message(self.Opened())

    def action_toggle_fold(self) -> None:
        self.action_fold(True)

    def action_fold(self, unfold: bool) -> None:
        if (row := self.current) and row.group.rest:
            (self._unfolded.add if unfold else self._unfolded.discard)(row.group.kind)
            self.show(self._groups, row)
            self.cursor_moved()
