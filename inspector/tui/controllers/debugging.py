"""Opening pdb in the node under the cursor."""

from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.render.entries import Entry, paragraph
from inspector.render.safe import safe
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError
from inspector.tui.controllers.controller import Controller
from inspector.tui.replay_settings import Form
from inspector.tui.report import Report
from inspector.tui.topics import TIME

if TYPE_CHECKING:
    from inspector.api.debug import ChosenNode, PreparedDebug
    from inspector.api.replay import Outcome
    from inspector.tui.borrowed_terminal import BorrowedTerminal


class Debugging(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("d", "debug", "Debug this node: open pdb on its first line, offline", id="debug", group=TIME)
    ]
    # What was last typed for it, such as a secret.
    _last: Form | None = None

    def action_debug(self) -> None:
        from inspector.api.debug import node_of_row
        from inspector.tui.borrowed_terminal import can_borrow

        step, row = self.selection.step, self.selection.row
        if not can_borrow(self.screen.app):
            self.screen.warn("pdb needs a terminal. Use `lgi debug`.")
        elif self.jobs.is_running("run"):
            self.screen.warn("The replay is still running. Wait for it, or press Esc.")
        elif step and row and not self.jobs.is_running("debug"):
            self.jobs.run("debug", partial(node_of_row, step.thread, row), self._load, label="finding the node")

    def _load(self, node: "ChosenNode") -> None:
        from inspector.api.debug import PreparedDebug
        from inspector.api.recorded_code import recorded_code
        from inspector.tui.borrowed_terminal import BorrowedTerminal
        from inspector.tui.form_request import request_of
        from inspector.tui.screens.debug_form import DebugForm

        settings, terminal, form = self.screen.settings, BorrowedTerminal(self.screen.app), self._form_for(node)
        launch = partial(self._launch, terminal)

        def prepare(form: Form) -> PreparedDebug:
            return PreparedDebug(node, request_of(form), settings.log.append, terminal)

        def load() -> PreparedDebug | None:
            recorded = recorded_code(node.start)
            if not (form.texts["graph"] or (recorded and recorded.spec)):
                return None
            debug = prepare(form)
            try:
                stop_if_cancelled()
            except BaseException:
                debug.close()
                raise
            return debug

        def ask(refusal: InspectorError | None) -> None:
            if self.screen.is_current:
                self.screen.app.push_screen(DebugForm(settings, form, node, refusal, prepare, launch))

        def loaded(debug: PreparedDebug | None) -> None:
            launch(form, debug) if debug else ask(None)

        self.jobs.run("debug", load, loaded, label="loading the graph", failed=ask)

    def _form_for(self, node: "ChosenNode") -> Form:
        from inspector.tui.form_request import OFFLINE
        from inspector.tui.screens.replay_form import FIELDS

        settings = self.screen.settings
        last = self._last or settings.last
        kept = {name: last.texts[name] for name in ("context", "config") if last and name in last.texts}
        code = {"graph": settings.graph_for(node.thread.id), "python": settings.python or ""}
        texts = {**dict.fromkeys(FIELDS, ""), **code, **kept, "calls": OFFLINE}
        return Form(self.source, node.start.key, texts, False, last.withheld if last else {})

    def _launch(self, terminal: "BorrowedTerminal", form: Form, debug: "PreparedDebug") -> None:
        from inspector.render.debugging import KEYS, introduction

        self._last = form if form.withheld or form.texts["context"] or form.texts["config"] else None

        def run() -> "Outcome":
            with closing(debug):
                said = introduction(debug, "To stop in another, press d on its own row; l opens a step.")
                notices = [*debug.warnings, *filter(None, [debug.live_notice]), *said, KEYS]
                terminal.show("\n".join(["", *(f"lgi: {safe(text)}" for text in notices)]))
                debug.keep()
                return debug.run()

        ended = partial(self._ended, debug.thread_id)
        self.jobs.run("debug", partial(terminal.during, run), ended, failed=lambda why: self.screen.warn(str(why), 15))

    def _ended(self, thread_id: str, outcome: "Outcome") -> None:
        if outcome.calls.mismatch:
            self.show(Report("The offline run stopped at a difference", thread_id, partial(_mismatch, outcome)))
        elif not outcome.has_quit:
            said = " ".join(" ".join([outcome.error or "The run has ended.", *outcome.warnings]).split())[:300]
            self.screen.notify(
                safe(f"{said} O reads what it printed."),
                severity="error" if outcome.error else "information",
                markup=False,
            )


def _mismatch(outcome: "Outcome", width: int) -> list[Entry]:
    from inspector.api.mismatch import MismatchView
    from inspector.render.mismatch import mismatch_advice, mismatch_entries

    mismatch = MismatchView(outcome)
    advice = f"{mismatch_advice(mismatch)} Those are flags of `lgi debug`."
    return [*mismatch_entries(mismatch, width), Entry("gap", ""), *paragraph("advice", advice, "dim", width)]
