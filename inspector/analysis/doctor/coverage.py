"""What a round of the doctor looked at, and what it had no way to."""

from msgspec import Struct

from inspector.store.protocol import Store
from inspector.support.units import count


class Coverage(Struct):
    rules: int
    threads: int = 0
    checkpoints: int = 0
    # Those whose first checkpoint is not their first input.
    partial_threads: int = 0

    def add(self, other: "Coverage") -> None:
        self.threads += other.threads
        self.checkpoints += other.checkpoints
        self.partial_threads += other.partial_threads

    def checked(self, store: Store) -> str:
        recorded = "their writes, the recorded calls and endings" if store.recording else "and their writes"
        rows = f"{count(self.checkpoints, 'checkpoint')}{',' if store.recording else ''} {recorded}"
        return f"Checked {count(self.threads, 'thread')} against {count(self.rules, 'rule')}: {rows}."

    def unchecked(self, store: Store) -> list[str]:
        """Each follows "Not checked:". A row that cannot be read is not among them, as it is a finding."""
        found = []
        if self.partial_threads:
            found.append(
                f"steps of {count(self.partial_threads, 'thread')} that the database does not hold, as after pruning "
                'or with durability="exit".'
            )
        if store.advice.partial_view:
            found.append(f"what this view leaves out. {store.advice.partial_view}")
        if lacking := store.capabilities.lacks("stored_rows"):
            found.append(f"routes that were lost, values changed in place, and most changes of type. {lacking}")
        if store.recording:
            return [*found, "calls made without LangChain, and whether the answers were right."]
        unstored = "prompts, errors raised outside a task, and keys that a node returned and no channel took"
        return [
            *found,
            f"whether the answers were right, and what checkpoints never hold: {unstored}. `lgi run` records those.",
        ]
