"""What a store can do, so that a front can say in words what it cannot."""

from typing import Literal

from msgspec import Struct

Capability = Literal["exact_sizes", "following", "disk_usage"]

_LACKING: dict[Capability, str] = {
    "exact_sizes": "Sizes are estimates, because this source does not give the bytes that it stores.",
    "following": "This source does not tell when it changes, so new steps do not appear by themselves.",
    "disk_usage": "This source has no size on disk that lgi can read, so totals count only its checkpoints, metadata "
    "and writes.",
}


class Capabilities(Struct, frozen=True):
    # Sizes are the lengths of the stored bytes.
    exact_sizes: bool
    # `follow` and `changes_since` notice what is written.
    following: bool
    # `size` and `space` measure a disk, with its indexes and free pages.
    disk_usage: bool

    def lacks(self, name: Capability) -> str | None:
        """A sentence for the user, or None if the store can do it."""
        return None if getattr(self, name) else _LACKING[name]
