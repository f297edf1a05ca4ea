"""Write rows whose checkpoint is not in the database."""

import time
from collections.abc import Iterator

from inspector.store.protocol import Store
from inspector.store.usage import Orphans
from inspector.support.times import time_of_id

# A task's writes may reach the file before the checkpoint it started from does.
_IN_FLIGHT_SECONDS = 60


def is_in_flight(checkpoint_id: str) -> bool:
    return abs(time.time() - (time_of_id(checkpoint_id) or 0)) < _IN_FLIGHT_SECONDS


def settled_orphans(store: Store, thread_id: str | None = None) -> Iterator[Orphans]:
    """Leaves out a step that is being written: a fresh one, past its thread's head, in a database that is in use."""
    is_in_use = store.is_in_use()
    for orphans in store.orphans(thread_id):
        if is_in_use and is_in_flight(orphans.checkpoint_id):
            links = store.links(orphans.thread_id)
            if all(link.checkpoint_id <= orphans.checkpoint_id for link in links if link.ns == orphans.ns):
                continue
        yield orphans
