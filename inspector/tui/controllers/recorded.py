"""What the header says of a recording: its command, and whether it is incomplete."""

from inspector.api.source import RecordingFacts
from inspector.tui.controllers.controller import Controller

# A recorder that cannot write leaves no new row for Following to notice.
_TICKS_BETWEEN_LOOKS = 10


class Recorded(Controller):
    _facts: RecordingFacts | None = None
    _ticks = 0

    def opened(self) -> None:
        self._look()

    def tick(self) -> None:
        self._ticks += 1
        if self._facts and self._facts.is_open and self._ticks % _TICKS_BETWEEN_LOOKS == 0 and self.screen.is_current:
            self._look()

    def _look(self) -> None:
        # Following already says why a file cannot be read.
        self.jobs.run("recording", self.source.recording, self._show, failed=lambda _: None)

    def _show(self, facts: RecordingFacts | None) -> None:
        known, self._facts = self._facts, facts
        if facts:
            # A replay's copy is not of that command, and has more to say in the same room.
            self.screen.header.show_recording(facts._replace(command=[]) if self.screen.replay else facts)
            if facts.warning and not (known and known.warning):
                self.screen.warn(facts.warning, 10)
