"""A ranked list of findings, with the evidence and the fix of the selected one."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from inspector.api.checks import Check, Finding
from inspector.api.source import Source
from inspector.render.finding_groups import Group, grouped, ungrouped
from inspector.render.findings import command_lines, finding_body
from inspector.support.errors import InspectorError
from inspector.support.pacing import Pace
from inspector.support.shell import printable_shell_line
from inspector.support.units import count
from inspector.tui.messages import Examined, GoTo
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.finding_list import FindingList, FindingRow
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.panel import Panel
from inspector.tui.widgets.report_header import ReportHeader

_FRAME, _LEAST_PANEL, _LEAST_FOR_THE_REST = 4, 11, 8
_WILL_OPEN = "the top finding opens when the check ends; enter opens this one now"


class FindingsScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "rescan", "Check again", id="check-again"),
        Binding("y", "copy", "Copy the finding", id="copy-finding"),
        Binding("c", "copy_command", "Copy the command that shows its evidence", id="copy-command"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, title: str, source: Source, note: str, if_none: str, start: Callable[[], Check]) -> None:
        """`start` runs in a job."""
        super().__init__(after_job=source.release)
        self._source = source
        self._if_none = if_none
        self._start = start
        self._chosen: FindingRow | None = None
        self._groups: list[Group] = []
        self._check: Check | None = None
        self._opens_when_done = False
        self.header = ReportHeader(title, source, self.jobs)
        self.findings = FindingList(self.jobs, "findings")
        self.findings.border_title = note
        self.evidence = Panel("evidence")

    def compose(self) -> ComposeResult:
        yield self.header
        yield self.findings
        yield self.evidence
        yield self.footer

    def on_mount(self) -> None:
        self.action_rescan()

    def on_screen_resume(self) -> None:
        self.header.check()

    def on_screen_suspend(self) -> None:
        self._opens_when_done = False

    def action_rescan(self) -> None:
        def check() -> tuple[list[Group], str]:
            self.header.note_the_moment()
            running, pace = self._start(), Pace()
            self._check, arrange = running, grouped if running.groups_findings else ungrouped
            for caveat in running.caveats:
                self.jobs.send(partial(self.warn, caveat, 10))
            for share in running.scan():
                if pace.is_due():
                    self.jobs.report(f"checking, {share:.0%}")
                    self.jobs.send(partial(self._show, list(arrange(running.findings)), "Checking…", " so far"))
            self.app.post_message(Examined(self._source, running.flagged()))
            return list(arrange(running.findings)), "\n\n".join([self._if_none, *running.coverage()])

        def done(result: tuple[list[Group], str]) -> None:
            opens, self._opens_when_done = self._opens_when_done, False
            self._show(*result, "")
            if opens:
                self._go_to_current()

        def stopped(why: str | InspectorError) -> None:
            self._opens_when_done = False
            self._show([] if isinstance(why, InspectorError) else self._groups, str(why), ", stopped early")

        self.header.start_over()
        self._show([], "Checking…", " so far")
        self.jobs.run(
            "check",
            check,
            done,
            label="checking",
            failed=stopped,
            on_cancel=partial(stopped, "Cancelled. Press r to check again."),
        )

    def action_copy(self) -> None:
        if finding := self.findings.finding:
            see = "".join(f"\n{text.plain}" for text in command_lines(self._command(finding)))
            self.copy("the finding", lambda: f"{finding.rule}: {finding.message}\nFix: {finding.fix}{see}")

    def action_copy_command(self) -> None:
        if (finding := self.findings.finding) and (words := self._command(finding)):
            self.copy("the command", lambda: printable_shell_line(words))

    def _command(self, finding: Finding) -> list[str] | None:
        return self._check.command(finding) if self._check else None

    def _show(self, groups: list[Group], notice: str, state: str) -> None:
        self.findings.empty_notice = notice
        self._groups, total = groups, sum(len(group.examples) + len(group.rest) for group in groups)
        self.findings.show(groups, self._chosen)
        self.findings.border_subtitle = _WILL_OPEN if self._opens_when_done else count(total, "finding") + state
        self._explain()

    @on(FindingList.Opened)
    def _opened(self) -> None:
        """Until the check ends, a graver finding may take the top row, even between its drawing and the key."""
        self._opens_when_done = self.jobs.is_running("check") and self._chosen is None and not self._opens_when_done
        if self._opens_when_done:
            self.findings.border_subtitle = _WILL_OPEN
        else:
            self._go_to_current()

    def _go_to_current(self) -> None:
        finding = self.findings.finding
        if finding and finding.thread_id is not None:
            self.post_message(GoTo(finding.thread_id, finding.key, finding.path))
        elif finding:
            self.warn("This finding is not about any one step.")

    @on(LineList.Moved)
    def _moved(self) -> None:
        self._opens_when_done = False
        self._chosen = self.findings.current
        self._explain()

    def _explain(self) -> None:
        finding = self.findings.finding

        def lines(width: int) -> list[Text]:
            return [*finding_body(finding, width), *command_lines(self._command(finding), width)] if finding else []

        # It grows for a long finding, so that the fix is not cut off, but leaves the list a few rows.
        wanted = len(lines(max(self.app.size.width - _FRAME, 20))) + 2
        self.evidence.styles.min_height = max(min(wanted, self.app.size.height - _LEAST_FOR_THE_REST), _LEAST_PANEL)
        self.evidence.show(lambda width, _: lines(width))

    def on_resize(self) -> None:
        self._explain()
