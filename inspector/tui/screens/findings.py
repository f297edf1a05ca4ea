"""A ranked list of findings, with the evidence and the fix of the selected one."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.message import Message

from inspector.api.checks import Check, Finding
from inspector.api.source import Source
from inspector.render.findings import finding_body, finding_title
from inspector.render.text import fit, line, width_of
from inspector.support.errors import InspectorError
from inspector.support.pacing import Pace
from inspector.support.units import count
from inspector.tui.messages import Examined, GoTo
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.line_list import LineList
from inspector.tui.widgets.panel import Panel
from inspector.tui.widgets.report_header import ReportHeader

_LEAST_EXCERPT = 50
_WILL_OPEN = "the top finding opens when the check ends; enter opens this one now"


class FindingList(LineList[Finding]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter,o", "open", "Go to the step and the field", id="open-finding")
    ]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "go to step"), ("y", "copy"), ("r", "again"), ("/", "search")]
    has_savings = False

    class Opened(Message):
        pass

    def draw(self, item: Finding, part: int, width: int) -> Text:
        title = finding_title(item, self.has_savings)
        has_room = width - width_of(title.plain) >= _LEAST_EXCERPT
        return fit(line(title, (f"  {item.message[:width]}" * has_room, "dim")), width)

    def searchable(self) -> Callable[[Finding], str]:
        return lambda finding: f"{finding_title(finding).plain} {finding.message}"

    def action_open(self) -> None:
        self.post_message(self.Opened())


class FindingsScreen(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "rescan", "Check again", id="check-again"),
        Binding("y", "copy", "Copy the finding", id="copy-finding"),
    ]
    ALWAYS_HINTED: ClassVar = [("?", "help"), ("esc", "back")]

    def __init__(self, title: str, source: Source, note: str, if_none: str, start: Callable[[], Check]) -> None:
        """`start` runs in a job."""
        super().__init__(after_job=source.release)
        self._source = source
        self._if_none = if_none
        self._start = start
        self._chosen: Finding | None = None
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
        def check() -> list[Finding]:
            self.header.note_the_moment()
            running, pace = self._start(), Pace()
            for caveat in running.caveats:
                self.jobs.send(partial(self.warn, caveat, 10))
            for share in running.scan():
                if pace.is_due():
                    self.jobs.report(f"checking, {share:.0%}")
                    self.jobs.send(partial(self._show, running.findings, "Checking…", " so far"))
            self.app.post_message(Examined(self._source, running.flagged()))
            return running.findings

        def done(findings: list[Finding]) -> None:
            opens, self._opens_when_done = self._opens_when_done, False
            self._show(findings, self._if_none, "")
            if opens:
                self._go_to_current()

        def stopped(why: str | InspectorError) -> None:
            self._opens_when_done = False
            self._show(
                [] if isinstance(why, InspectorError) else list(self.findings.items), str(why), ", stopped early"
            )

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
        if finding := self.findings.current:
            self.copy("the finding", lambda: f"{finding.rule}: {finding.message}\nFix: {finding.fix}")

    def _show(self, findings: list[Finding], notice: str, state: str) -> None:
        self.findings.empty_notice = notice
        self.findings.has_savings = any(finding.saving for finding in findings)
        self.findings.set_items(findings, findings.index(self._chosen) if self._chosen in findings else 0)
        self.findings.border_subtitle = _WILL_OPEN if self._opens_when_done else count(len(findings), "finding") + state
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
        finding = self.findings.current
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
        finding = self.findings.current
        self.evidence.show(lambda width, _: finding_body(finding, width) if finding else ())
