"""What a screen asks of the app. It may arrive after later keys have changed the screen, so the app checks."""

from typing import TYPE_CHECKING

from textual.message import Message

from inspector.api.source import Source
from inspector.support.keys import Key
from inspector.support.paths import Path

if TYPE_CHECKING:
    from inspector.api.checks import Flagged
    from inspector.api.replay import PreparedReplay


class GoTo(Message):
    """Show a step, and a field in it. Without a `key`, the thread's last step."""

    def __init__(self, thread_id: str, key: Key | None = None, path: Path = ()) -> None:
        super().__init__()
        self.thread_id = thread_id
        self.key = key
        self.path = path


class Examined(Message):
    """A check of the whole database has ended."""

    def __init__(self, source: Source, flagged: "Flagged | None") -> None:
        super().__init__()
        self.source = source
        self.flagged = flagged


class Chosen(Message):
    """Open this database."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source


class Launched(Message):
    """A replay's file has its name and is open, and the run can start."""

    def __init__(self, replay: "PreparedReplay", source: Source) -> None:
        super().__init__()
        self.replay = replay
        self.source = source


class Faulted(Message):
    """A job met a fault in lgi itself."""

    def __init__(self, error: Exception) -> None:
        super().__init__()
        self.error = error
