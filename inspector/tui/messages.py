"""What one screen asks of another."""

from textual.message import Message

from inspector.analysis.paths import Path
from inspector.store.protocol import Key


class GoTo(Message):
    """Show a step, and a field in it. Without a `key`, the thread's last step."""

    def __init__(self, thread_id: str, key: Key | None = None, path: Path = ()) -> None:
        super().__init__()
        self.thread_id = thread_id
        self.key = key
        self.path = path
