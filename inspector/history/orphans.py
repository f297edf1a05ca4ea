"""Write rows whose checkpoint is not in the database."""

import time
from collections.abc import Iterable, Iterator

from inspector.codec.channels import FORMAT_WITH_OWN_SENDS
from inspector.store.protocol import Store
from inspector.store.usage import Orphans
from inspector.support.keys import Key
from inspector.support.times import time_of_id

# A task's writes may reach the file before the checkpoint it started from does.
_IN_FLIGHT_SECONDS = 60


def is_in_flight(checkpoint_id: str) -> bool:
    return abs(time.time() - (time_of_id(checkpoint_id) or 0)) < _IN_FLIGHT_SECONDS


def settled_orphans(store: Store, found: Iterable[Orphans] | None = None) -> Iterator[Orphans]:
    """Leaves out a step that is being written: a fresh one, past its thread's head, in a database that is in use."""
    is_in_use = store.is_in_use()
    for orphans in store.orphans() if found is None else found:
        if orphans.holds_sends and _are_read_by_a_child(store, orphans):
            continue
        if is_in_use and is_in_flight(orphans.checkpoint_id):
            links = store.links(orphans.thread_id)
            if all(link.checkpoint_id <= orphans.checkpoint_id for link in links if link.ns == orphans.ns):
                continue
        yield orphans


def _are_read_by_a_child(store: Store, orphans: Orphans) -> bool:
    children = [
        Key(orphans.thread_id, link.ns, link.checkpoint_id)
        for link in store.links(orphans.thread_id)
        if (link.ns, link.parent_id) == (orphans.ns, orphans.checkpoint_id)
    ]
    return any(child.body.format_version < FORMAT_WITH_OWN_SENDS for child, _ in store.heads(children))
