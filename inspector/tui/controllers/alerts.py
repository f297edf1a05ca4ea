"""Saying that the source is truncated or stale: in full when that is found, and in the header while it is so."""

from inspector.tui.controllers.controller import Controller


class Alerts(Controller):
    _told: object = None

    def opened(self) -> None:
        self.tick()

    def tick(self) -> None:
        if (alert := self.source.alert) != self._told:
            self._told = alert
            self.screen.header.show_alert(alert.word if alert else "")
            if alert:
                self.screen.warn(alert.text, 15)
