"""What a store can do, so that a front can say in words what it cannot."""

from typing import Literal

from msgspec import Struct

Capability = Literal["exact_sizes", "following", "disk_usage", "stored_rows"]

_LACKING: dict[Capability, str] = {
    "exact_sizes": "Sizes are estimates, because this source does not give the bytes that it stores.",
    "following": "This source does not tell when it changes, so new steps do not appear by themselves.",
    "disk_usage": "This source has no size on disk that lgi can read, so totals count only its checkpoints, metadata "
    "and writes.",
    "stored_rows": "A server does not give its routes, joins or versions, nor the type of any value but a message.",
}


class Capabilities(Struct, frozen=True):
    # Sizes are the lengths of the stored bytes.
    exact_sizes: bool
    # `follow` and `changes_since` notice what is written.
    following: bool
    # `size` and `space` measure a disk, with its indexes and free pages.
    disk_usage: bool
    # Otherwise they are rebuilt from reported states, and a thread's are fetched only when it is opened.
    stored_rows: bool = True

    def lacks(self, name: Capability) -> str | None:
        """A sentence for the user, or None if the store can do it."""
        return None if getattr(self, name) else _LACKING[name]
