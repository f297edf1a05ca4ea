"""The demo's line of hints."""

from inspector.tui.controllers.controller import Controller
from inspector.tui.widgets.bar import Bar


class Guide(Controller):
    def opened(self) -> None:
        self._bar = Bar("guide")
        if self.screen.settings.guide:
            self.screen.mount(self._bar, after=self.screen.header)

    def tick(self) -> None:
        screen, step = self.screen, self.selection.step
        if screen.settings.guide and step:
            field = screen.field if screen.pane is self.panes.details else None
            hint = screen.settings.guide(step.thread.id, step.key.ns, field or (), screen.replay is not None)
            self._bar.show((hint, "good"))
