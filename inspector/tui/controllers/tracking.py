"""Following the field under the cursor: blaming it, jumping to its changes and pinning it."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding

from inspector.api.channels import is_in_state
from inspector.api.views import StepView
from inspector.render.entries import Entry
from inspector.support.keys import Key
from inspector.support.paths import Path, format_path
from inspector.tui.controllers.controller import Controller
from inspector.tui.report import Report
from inspector.tui.topics import FIELDS

if TYPE_CHECKING:
    from inspector.api.blame import Field


class Tracking(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("B", "blame", "Blame: every step that changed this field", id="blame", group=FIELDS),
        Binding(
            "less_than_sign", "change(-1)", "Go to this field's previous change", id="previous-change", group=FIELDS
        ),
        Binding("greater_than_sign", "change(1)", "Go to this field's next change", id="next-change", group=FIELDS),
        Binding("p", "pin", "Pin this field in view, or unpin it", id="pin", group=FIELDS),
    ]
    # The field last jumped along. It is kept while the cursor stays, since Diff may have no row for it.
    _followed: "tuple[object, Field] | None" = None

    def action_blame(self) -> None:
        if (chosen := self._state_field()) is None:
            return
        step, path = chosen

        def produce(width: int) -> Iterator[Entry | None]:
            from inspector.api.skipped import skipped_following
            from inspector.render.blame import revision_entry

            now = step.reopened()
            for revision in _field(now, path).revisions(to_the_end=True):
                yield revision and revision_entry(revision, width)
            self.tell_skipped(skipped_following(now, path, to_the_end=True))

        title = f"Blame · {format_path(path)} · {step.thread.id}"
        self.show(Report(title, step.thread.id, produce, "step", "No step changed it."))

    def action_pin(self) -> None:
        def pin(field: "Field") -> None:
            self.panes.pins.toggle(field)
            self.panes.lay_out(self.screen.pane)
            self.selection.publish()

        if chosen := self._state_field():
            self.jobs.run("field", partial(_field, *chosen), pin, label="reading")

    def action_change(self, direction: int) -> None:
        if (chosen := self._state_field()) is None:
            return
        followed = self._followed[1] if self._followed and self._followed[0] == self._cursors else None

        def look() -> "tuple[Field, tuple[Key, Path] | None]":
            field = followed or _field(*chosen)
            return field, field.nearest_change(chosen[0], direction)

        def arrive(result: "tuple[Field, tuple[Key, Path] | None]") -> None:
            field, found = result
            self._followed = (self._cursors, field)
            if found is None:
                when = "later" if direction > 0 else "earlier"
                self.screen.notify(f"No {when} step on this branch changes it.", timeout=2)
            else:
                self.panes.details.aim_at(found[1])
                self.panes.timeline.go_to(found[0])

        self.jobs.run("field", look, arrive, label="looking for a change")

    def _state_field(self) -> tuple[StepView, Path] | None:
        chosen = self.chosen_field()
        if chosen and not is_in_state(chosen[1]):
            self.screen.warn("This is not part of the state. Choose a field at a later step.")
            return None
        return chosen

    @property
    def _cursors(self) -> object:
        """Changes when the user chooses another field."""
        panes = self.panes
        return panes.details.moves, panes.channels.moves, panes.threads.moves, self.screen.pane is panes.channels


def _field(step: StepView, path: Path) -> "Field":
    from inspector.api.blame import Field

    return Field(step, path)
