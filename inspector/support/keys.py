"""The address of a checkpoint."""

from typing import NamedTuple


class Key(NamedTuple):
    thread_id: str
    ns: str
    checkpoint_id: str
