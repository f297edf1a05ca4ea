"""The checkpoints of one namespace, as a tree."""

from bisect import bisect_left
from collections.abc import Iterator

from inspector.store.protocol import Link


class Tree:
    """Built from links in id order. A missing parent makes a root, and a loop is cut at its oldest checkpoint."""

    def __init__(self, links: list[Link]) -> None:
        self.links = {link.checkpoint_id: link for link in links}
        self.ids = list(self.links)
        self.parents = {link.checkpoint_id: link.parent_id for link in links if link.parent_id in self.links}
        self._cut_loops()
        self.children: dict[str, list[str]] = {}
        self.roots: list[str] = []
        for checkpoint_id in self.ids:
            parent = self.parents.get(checkpoint_id)
            (self.roots if parent is None else self.children.setdefault(parent, [])).append(checkpoint_id)

    @property
    def head(self) -> str:
        return self.ids[-1]

    @property
    def leaves(self) -> list[str]:
        return [checkpoint_id for checkpoint_id in self.ids if checkpoint_id not in self.children]

    def lineage(self, checkpoint_id: str | None) -> Iterator[str]:
        """The checkpoint, then its ancestors."""
        while checkpoint_id is not None:
            yield checkpoint_id
            checkpoint_id = self.parents.get(checkpoint_id)

    def branch_to(self, last: str) -> list[str]:
        """Oldest first. Across a pruned gap, it goes on from the newest checkpoint before the gap."""
        branch: dict[str, None] = {}
        place = bisect_left(self.ids, last)
        while place >= 0 and self.ids[place] not in branch:
            lineage = list(self.lineage(self.ids[place]))
            branch.update(dict.fromkeys(lineage))
            place = bisect_left(self.ids, lineage[-1]) - 1 if self.links[lineage[-1]].parent_id else -1
        return list(reversed(branch))

    def main_children(self) -> dict[str, str]:
        """For each checkpoint with children, the child that leads to its newest descendant."""
        main: dict[str, str] = {}
        for checkpoint_id in reversed(self.ids):
            while (parent := self.parents.get(checkpoint_id)) is not None and parent not in main:
                main[parent] = checkpoint_id
                checkpoint_id = parent
        return main

    def _cut_loops(self) -> None:
        if all(parent is not None and parent < child for child, parent in self.parents.items()):
            return
        settled: set[str] = set()
        for start in self.ids:
            walk: dict[str, None] = {}
            at: str | None = start
            while at is not None and at not in settled and at not in walk:
                walk[at] = None
                at = self.parents.get(at)
            if at is not None and at in walk:
                steps = list(walk)
                del self.parents[min(steps[steps.index(at) :])]
            settled.update(walk)
