"""Fetching a thread's history, with its subgraphs'. A later fetch asks only for what may have changed."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Raw

from inspector.codec.checkpoint import read_metadata
from inspector.store.records import ROOT
from inspector.store.server.client import Client, Failure
from inspector.store.server.listing import LARGEST_PAGE, thread_path
from inspector.store.server.packing import Packer
from inspector.store.server.states import State, read_state
from inspector.store.server.subagents import Guesses
from inspector.support.pacing import report_progress

_FIRST_PAGE = 40
_FIRST_PAGE_AGAIN = 3
_PAGE_BYTES = 8_000_000
_DOING = "steps from the server"


class History:
    """A fetch that fails or is cancelled leaves `states` as they were."""

    def __init__(self, client: Client, thread_id: str) -> None:
        self._client, self._path = client, f"{thread_path(thread_id)}/history"
        self.packer = Packer()
        # By namespace, and then by checkpoint id.
        self.states: dict[str, dict[str, State]] = {}
        # What is left out and why, each as the end of a sentence about the thread.
        self.gaps: dict[str, str] = {}
        # The namespace that the server answers for, where that is not the one asked for.
        self._shared: dict[str, str] = {}
        self._guesses = Guesses()

    def fetch(self) -> None:
        states, asked = dict(self.states), set[str]()
        due = [ROOT, *self.gaps]
        try:
            for ns in due:  # grows, since nothing but a task names a subgraph's namespace
                if (known_as := self._shared.get(ns, ns)) in asked:
                    continue
                if not self._guesses.is_worth_asking(ns):
                    continue
                asked.add(known_as)
                self.gaps.pop(ns, None)
                try:
                    due += self._fetch_namespace(ns, states)
                except Failure as failure:
                    if ns == ROOT:
                        raise
                    if self._guesses.is_expected(ns):
                        name = ns.rpartition(":")[0] or ns
                        self.gaps[ns] = f"its subgraph '{name}' is left out, since {failure.reason}"
                self._guesses.note(ns, is_found=bool(states.get(self._shared.get(ns, ns))))
        finally:
            report_progress(_DOING, 1, 1)
        self.gaps |= self._guesses.gaps_in(states)
        self.states = _reachable(self._guesses.named_in(states), self._shared)

    def _fetch_namespace(self, ns: str, states: dict[str, dict[str, State]]) -> list[str]:
        """Gives the namespaces of the subgraphs that may have gone on."""
        known, fetched = states.get(self._shared.get(ns, ns), {}), dict[str, State]()
        for page in self._pages(ns, _FIRST_PAGE_AGAIN if known else _FIRST_PAGE):
            fetched |= {state.checkpoint_id: state for state in page}
            # A run changes only the checkpoint that it starts from, and those that it makes.
            if page[-1].checkpoint_id in known and all(
                id_ in known or not state.parent_id or state.parent_id in fetched for id_, state in fetched.items()
            ):
                older = {id_: state for id_, state in known.items() if id_ < page[-1].checkpoint_id}
                break
        else:
            older = {}
        own_ns = self._shared[ns] = next((state.ns for state in fetched.values()), self._shared.get(ns, ns))
        states[own_ns] = older | fetched
        unchanged = {id_ for id_, state in fetched.items() if id_ in known and known[id_].digest == state.digest}
        return [
            inner_ns
            for state in fetched.values()
            for task in state.tasks
            if (task.result is None or state.checkpoint_id not in unchanged)
            and (inner_ns := task.inner_ns or self._guesses.of(state, task))
        ]

    def _pages(self, ns: str, size: int) -> Iterator[list[State]]:
        """Newest first. A page is sized by the last one's bytes."""
        before, done, largest, total = None, 0, LARGEST_PAGE, 0
        while True:
            try:
                page = self._page(ns, size, before)
            except Failure as failure:
                if not (failure.may_be_size or failure.is_unsupported) or size == 1:
                    raise
                size = largest = max(size // 10, 1)
                continue
            read = [read_state(raw, self.packer, ns) for raw in page]
            if None in read:
                self.gaps[ns] = "a state that names no checkpoint is left out"
            states = [state for state in read if state and (before is None or state.checkpoint_id < before)]
            if not states:
                if page and before:
                    self.gaps[ns] = "its older steps are left out, since the server gives the same page again"
                return
            states.sort(key=lambda state: state.checkpoint_id, reverse=True)
            done += len(states)
            total = max(total, done, (read_metadata(states[0].metadata).step or 0) + 2)
            report_progress(_DOING, done, total)
            yield states
            if len(page) < size and states[-1].parent_id is None:
                return
            before = states[-1].checkpoint_id
            size = max(min(_PAGE_BYTES * len(page) // sum(map(len, page)), 10 * size, largest), 1)

    def _page(self, ns: str, size: int, before: str | None) -> list[Raw]:
        body: dict[str, Any] = {"limit": size} | ({"checkpoint": {"checkpoint_ns": ns}} if ns else {})
        if before is None:
            return self._client.post(self._path, list[Raw], body)
        try:
            # The flat form of the server's OpenAPI document gets a 500.
            config = {"configurable": {"checkpoint_id": before}}
            return self._client.post(self._path, list[Raw], body | {"before": config})
        except Failure as failure:
            if failure.is_unsupported:
                with suppress(Failure):
                    return self._client.post(self._path, list[Raw], body | {"before": before})
            raise


def _reachable(states: dict[str, dict[str, State]], shared: dict[str, str]) -> dict[str, dict[str, State]]:
    """A run that is rolled back takes its subgraphs with it."""
    named = {task.inner_ns for each in states.values() for state in each.values() for task in state.tasks}
    kept = {ROOT, *(shared.get(ns, ns) for ns in named if ns)}
    return {ns: each for ns, each in states.items() if each and ns in kept}
