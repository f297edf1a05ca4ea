"""The part of the protocol that reading any saver adds. Its rows are as LangGraph's own serializer would write them."""

from typing import NamedTuple

from .past import Stored


class SaverFailed(Exception):
    """The saver raised. The text says what, and what to do."""


class ListedGraph(NamedTuple):
    thread_id: str
    checkpoints: int
    ns: str
    first_id: str
    last_id: str


class RowOutline(NamedTuple):
    ns: str
    checkpoint_id: str
    parent_id: str | None
    size: int
    metadata_size: int
    write_size: int
    task_ids: list[str]


class SavedWrite(NamedTuple):
    task_id: str
    position: int
    channel: str
    value: Stored


class SavedRow(NamedTuple):
    parent_id: str | None
    checkpoint: Stored
    # The channels that cannot be inside it, such as a pickle.
    apart: dict[str, Stored]
    metadata: Stored
    writes: list[SavedWrite]
