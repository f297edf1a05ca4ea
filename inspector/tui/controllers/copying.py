"""Copying what the cursor is on."""

from typing import ClassVar

from textual.binding import Binding

from inspector.api.next_steps import handing_over
from inspector.render.documents import copied_text
from inspector.support.shell import printable_shell_line
from inspector.tui.controllers.controller import Controller
from inspector.tui.topics import ANYWHERE, FAULTS


class Copying(Controller):
    BINDINGS: ClassVar[list[Binding]] = [
        Binding("y", "copy", "Copy the value or the id", id="copy", group=ANYWHERE),
        Binding("Y", "copy_path", "Copy the field's path", id="copy-path", group=ANYWHERE),
        Binding("E", "copy_export", "Hand over: copy the command for a redacted export", id="export", group=FAULTS),
    ]

    def action_copy(self) -> None:
        screen, panes, step = self.screen, self.panes, self.selection.step
        if step is None:
            return
        if screen.pane is panes.threads:
            screen.copy("the thread's id", lambda: step.thread.id)
        elif screen.pane is panes.timeline:
            screen.copy("the checkpoint's id", lambda: step.key.checkpoint_id)
        elif screen.pane is panes.details and panes.details.current:
            screen.copy_entry(panes.details.current.entry)
        elif screen.pane is panes.channels and (channel := panes.channels.current):
            screen.copy(channel.name, lambda: copied_text(step.part((channel.name,)).value))

    def action_copy_path(self) -> None:
        self.screen.copy_path(self.screen.field)

    def action_copy_export(self) -> None:
        if step := self.selection.step:
            words = handing_over(self.source, step.thread.id).words
            if words:
                self.screen.copy("the `lgi export` command", lambda: printable_shell_line(words))
            else:
                self.screen.warn("No command can open this source. In Python, call Inspector.export.")
