"""Following a store by comparing each thread's stamp with its last."""

from collections.abc import Callable, Mapping

from inspector.store.records import StoreChanges, ThreadRow


def changed_threads(before: Mapping[str, object], now: Mapping[str, object]) -> set[str]:
    return {thread_id for thread_id in {*before, *now} if before.get(thread_id) != now.get(thread_id)}


class PollingFollower:
    def __init__(self, stamps: Callable[[], Mapping[str, object]], threads: Callable[[], list[ThreadRow]]) -> None:
        self._stamps = stamps
        self._threads = threads
        self._last: Mapping[str, object] | None = None

    def look(self, watched: str | None) -> StoreChanges | None:
        last, now = self._last, self._stamps()
        if last == now:
            return None
        changes = StoreChanges(self._threads(), None if last is None else changed_threads(last, now), is_complete=True)
        self._last = now
        return changes
