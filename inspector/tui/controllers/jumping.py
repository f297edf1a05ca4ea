"""Reading the story: jumping to the next turn, tool call, error or finding, and folding the turns."""

from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.tui.controllers.controller import Controller
from inspector.tui.keys import shown_key
from inspector.tui.topics import STORY

if TYPE_CHECKING:
    from inspector.api.landmarks import Found, Landmark

_STEPS_BETWEEN_REPORTS = 50


class Jumping(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("right_curly_bracket", "jump('turn', 1)", "Next turn", id="next-turn", group=STORY),
        Binding("left_curly_bracket", "jump('turn', -1)", "Previous turn", id="previous-turn", group=STORY),
        Binding("right_parenthesis", "jump('call', 1)", "Next tool call", id="next-call", group=STORY),
        Binding("left_parenthesis", "jump('call', -1)", "Previous tool call", id="previous-call", group=STORY),
        Binding("x", "jump('error', 1)", "Next error or question", id="next-error", group=STORY),
        Binding("X", "jump('error', -1)", "Previous error or question", id="previous-error", group=STORY),
        Binding("w", "jump('finding', 1)", "Next finding of the doctor's", id="next-finding", group=STORY),
        Binding("W", "jump('finding', -1)", "Previous finding", id="previous-finding", group=STORY),
        Binding("z", "fold_turns", "Fold every turn, or unfold them", id="fold-turns", group=STORY),
    ]

    def action_fold_turns(self) -> None:
        self.panes.timeline.fold_turns()

    def action_jump(self, landmark: "Landmark", direction: int) -> None:
        timeline = self.panes.timeline
        layout, row, moves = timeline.shown, timeline.current, timeline.moves
        if layout is None or row is None:
            return
        flagged = timeline.flagged.get(row.key.thread_id, set())

        def report(steps: int) -> None:
            if steps % _STEPS_BETWEEN_REPORTS == 0:
                self.jobs.report(f"looking, {steps:,} of {layout.steps:,} steps")

        def look() -> "Found | None":
            from inspector.api.landmarks import next_landmark

            return next_landmark(layout, row, landmark, direction, flagged, report)

        def arrive(found: "Found | None") -> None:
            if found is None:
                self.screen.notify(self._none(landmark, direction), markup=False, timeout=2)
            elif timeline.moves == moves:
                timeline.go_to(*found)

        self.jobs.run("jump", look, arrive, label="looking")

    def _none(self, landmark: "Landmark", direction: int) -> str:
        when = "later" if direction > 0 else "earlier"
        return {
            "turn": f"There is no {when} turn.",
            "call": f"No {when} step calls a tool.",
            "error": "This thread has no error and no question.",
            "finding": f"No step here is marked. {shown_key(self.screen, 'D')} runs the doctor on every thread.",
        }[landmark]
