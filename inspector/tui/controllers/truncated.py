"""Saying that the file is truncated: in full when that is found, and in the header for as long as it is so."""

from inspector.tui.controllers.controller import Controller


class Truncated(Controller):
    _told: str | None = None

    def opened(self) -> None:
        self.tick()

    def tick(self) -> None:
        if (warning := self.source.truncation) != self._told:
            self._told = warning
            self.screen.header.show_truncated(warning is not None)
            if warning:
                self.screen.warn(warning, 10)
