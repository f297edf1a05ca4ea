"""Noticing what another process has written."""

from inspector.history.database import Database, newest_first
from inspector.store.protocol import Follower, StoreChanges

# Steps that have scrolled past are seldom looked at again, and would slowly fill the caches.
_CHANGES_REMEMBERED = 100


class Watcher:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._follower: Follower | None = None
        self._changes = 0
        self.size = 0

    def look(self, watched: str | None) -> StoreChanges | None:
        """None if nothing has changed. After a look that failed, the next one starts afresh."""
        store = self._database.store
        follower, self._follower = self._follower or store.follow(), None
        news = follower.look(watched)
        if news is not None:
            self._changes += 1
            if news.touched is None or self._changes % _CHANGES_REMEMBERED == 0:
                self._database.forget()
            news, self.size = news._replace(rows=newest_first(news.rows)), store.size()
        self._follower = follower
        return news
