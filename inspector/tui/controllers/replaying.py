"""Asking for a replay and, on the screen of its copy, running it."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.render.entries import Entry, paragraph
from inspector.render.safe import safe
from inspector.support.errors import InspectorError
from inspector.support.paths import format_path
from inspector.tui.controllers.controller import Controller
from inspector.tui.replay_settings import Form
from inspector.tui.report import Report
from inspector.tui.topics import TIME

if TYPE_CHECKING:
    from inspector.api.replay import Outcome, PreparedReplay


class Replaying(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("r", "replay", "Replay from this step, or retry it", id="replay", group=TIME),
        Binding("e", "edit", "Edit this field, and run on", id="edit", group=TIME),
        Binding("a", "answer", "Answer the question asked at this step", id="answer", group=TIME),
        Binding("i", "input", "Send the graph another message from this step", id="input", group=TIME),
        Binding("R", "again", "Run the last replay again, with the code as it is now", id="again", group=TIME),
    ]
    _has_revealed_start = False

    def opened(self) -> None:
        if replay := self.screen.replay:
            self.screen.header.say("standing", "replay copy, running")
            self.jobs.run(
                "run",
                partial(self._run, replay),
                self._ended,
                label="running the graph",
                failed=self._stopped,
                on_cancel=partial(self._stopped, "Cancelled."),
            )

    def _run(self, replay: "PreparedReplay") -> "Outcome":
        """A `breakpoint()` takes the terminal."""
        from inspector.tui.borrowed_terminal import BorrowedTerminal, can_borrow

        replay.debug_at(terminal := BorrowedTerminal(self.screen.app), can_borrow(self.screen.app))
        return terminal.during(replay.run)

    def tick(self) -> None:
        """A start inside a subgraph is folded away at first."""
        replay = self.screen.replay
        if replay and replay.start.ns and self.selection.step and not self._has_revealed_start:
            self._has_revealed_start = True
            self.panes.go_to(replay.thread_id, replay.start, ())

    def action_replay(self) -> None:
        self._ask("stop")

    def action_edit(self) -> None:
        if chosen := self.chosen_field():
            self._ask("value", path=format_path(chosen[1]))

    def action_answer(self) -> None:
        task = self.selection.row and self.selection.row.task
        self._ask("answer", **({"to": task.label} if task else {}))

    def action_input(self) -> None:
        # The past has no reply to a new message. Tools stay offline, so none runs unasked.
        self._ask("input", calls="offline, live model")

    def action_again(self) -> None:
        if last := self.screen.settings.last:
            self._open_form(last, "stop", at_once=True)
        else:
            self.action_replay()

    def _ask(self, focus: str, **texts: str) -> None:
        settings = self.screen.settings
        if row := self.selection.row:
            last = settings.last.texts if settings.last else {}
            kept = {name: last[name] for name in ("context", "config") if name in last}
            code = {"graph": settings.graph_for(row.key.thread_id), "python": settings.python or ""}
            # A task's row stands for the step that it started from.
            withheld = settings.last.withheld if settings.last else {}
            form = Form(self.source, row.start or row.key, {**code, **kept, **texts}, False, withheld)
            if (unsent := settings.unsent) and (unsent.source, unsent.key) == (form.source, form.key):
                form = replace(form, edits=unsent.edits, reroutes=unsent.reroutes)
            self._open_form(form, focus)

    def _open_form(self, form: Form, focus: str, at_once: bool = False) -> None:
        from inspector.tui.screens.replay_form import ReplayForm

        self.screen.app.push_screen(ReplayForm(self.screen.settings, form, focus, at_once))

    def _ended(self, outcome: "Outcome") -> None:
        self.screen.header.say("standing", "replay copy")
        replay, calls = self.screen.replay, outcome.calls
        assert replay is not None
        if calls.mismatch:
            self.show(Report("The offline run stopped at a difference", replay.thread_id, partial(_mismatch, outcome)))
            return
        ending = outcome.error or "The run has ended."
        counts = f"Calls: {calls.reused:,} reused, {calls.live:,} live, {calls.stubbed:,} stubbed." * replay.is_offline
        said = " ".join(" ".join([ending, counts, *outcome.warnings]).split())[:300]
        self.screen.notify(
            safe(f"{said} c compares it with the original, and R runs it again."),
            severity="error" if outcome.error else "information",
            markup=False,
        )

    def _stopped(self, why: str | InspectorError) -> None:
        self.screen.header.say("standing", "replay copy")
        self.screen.warn(f"{why} The steps that were saved are kept.", seconds=5)


def _mismatch(outcome: "Outcome", width: int) -> list[Entry]:
    from inspector.api.mismatch import MismatchView
    from inspector.render.mismatch import mismatch_advice, mismatch_entries

    mismatch = MismatchView(outcome)
    advice = f"{mismatch_advice(mismatch, dashes='')} Press Esc and r, and type that in Calls."
    return [*mismatch_entries(mismatch, width), Entry("gap", ""), *paragraph("advice", advice, "dim", width)]
