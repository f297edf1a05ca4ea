"""What a store says of its own layout, so that the layers above need not know which kind it is."""

from typing import Literal

from msgspec import Struct


class Advice(Struct, frozen=True):
    # What the bytes that are no row's values are spent on.
    overhead: str
    # Another way out for an unchanged value that is stored at every step, as a sentence with a leading space.
    carried_value: str
    # What splitting an object into channels leaves to do, likewise.
    split_object: str
    # How to be rid of write rows whose checkpoint is gone.
    orphaned_writes: str
    # How to mend a DeltaChannel whose earlier rows are gone, and not to lose them again.
    broken_chain: str
    # Why some rows may not show, if that is so.
    partial_view: str | None = None
    # Where a copy of chosen rows differs from the source, if it does.
    copy_caveat: str | None = None


GENERAL_ADVICE = Advice(
    overhead="What the database adds to the rows that it stores.",
    carried_value="",
    split_object=" If the saver stores every channel at every step, make the steady part a DeltaChannel too.",
    orphaned_writes="A compacted copy leaves them out.",
    broken_chain="Restore the rows from a backup, or set the value with update_state and an Overwrite. Prune such a "
    "thread only whole, with the saver's delete_thread().",
    copy_caveat="The new file is SQLite, and holds only checkpoints and their writes. The source is no smaller for it.",
)


class Waste(Struct, frozen=True):
    """Space that the database could give back with no change to the graph."""

    rule: str
    severity: Literal["warning", "info"]
    message: str
    fix: str
    bytes: int
