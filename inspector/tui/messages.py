"""What one screen asks of another."""

from textual.message import Message
from textual.screen import Screen

from inspector.analysis.finding import Finding
from inspector.history.database import Database
from inspector.support.keys import Key
from inspector.support.paths import Path


class GoTo(Message):
    """Show a step, and a field in it. Without a `key`, the thread's last step."""

    def __init__(self, thread_id: str, key: Key | None = None, path: Path = ()) -> None:
        super().__init__()
        self.thread_id = thread_id
        self.key = key
        self.path = path


class Inquiry(Message):
    """Show these results, and keep them for coming back to."""

    def __init__(self, screen: Screen[None]) -> None:
        super().__init__()
        self.screen = screen


class Examined(Message):
    """All that a check of the whole file has found."""

    def __init__(self, findings: list[Finding]) -> None:
        super().__init__()
        self.findings = findings


class Chosen(Message):
    """Open this database."""

    def __init__(self, database: Database) -> None:
        super().__init__()
        self.database = database
