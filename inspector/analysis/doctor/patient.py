"""A thread under examination, and the wording that its findings share."""

import msgspec

from inspector.analysis.finding import Finding, Severity
from inspector.analysis.paths import Path
from inspector.analysis.secrets import Secret, masked
from inspector.analysis.spellings import spellings
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.namespaces import without_ids
from inspector.history.thread import Thread
from inspector.store.protocol import Key

_QUOTED_LENGTH = 200
_LARGEST_QUOTED = 1_000_000


class Patient:
    def __init__(self, thread: Thread, secrets: list[Secret]) -> None:
        self.thread = thread
        self.secrets = secrets
        self._hidden = {text for secret in secrets for text in spellings(secret.text)}

    def say(self, text: str, length: int = _QUOTED_LENGTH) -> str:
        """Stored text for a finding. It is masked before it is cut, so that no part of a secret shows."""
        text = masked(text, self._hidden)
        return text if len(text) <= length else f"{text[:length]}…"

    def quote(self, value: Value | object) -> str:
        if isinstance(value, Value) and value.size > _LARGEST_QUOTED:
            return "a very large value"
        plain = to_plain(value) if isinstance(value, Value) else value
        try:
            return self.say(msgspec.json.format(msgspec.json.encode(plain), indent=0).decode())
        except TypeError:
            return "…"

    def at(self, key: Key) -> str:
        inside = f" of the subgraph '{without_ids(key.ns)}'" if key.ns else ""
        return self.thread.step_name(key) + inside

    def finding(
        self, rule: str, severity: Severity, key: Key, message: str, fix: str, path: Path = (), cause: str | None = None
    ) -> Finding:
        step = self.thread.outline(key).step if key in self.thread else None
        shown = tuple(masked(part, self._hidden) if isinstance(part, str) else part for part in path)
        return Finding(rule, severity, masked(message), fix, key.thread_id, key, step, shown, cause=cause)
