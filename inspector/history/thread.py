"""One thread as it stood when it was opened. Its checkpoints are read as they are asked for."""

import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby, islice
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES, INTERRUPT, NOT_NODES
from inspector.codec.checkpoint import Version
from inspector.codec.value import Value
from inspector.history.checkpoint_cache import CheckpointCache, outline_weight
from inspector.history.command_updates import CommandUpdates, command_updates
from inspector.history.namespaces import Run, caller_of, outermost, place_runs
from inspector.history.outline import Outline, sends_of
from inspector.history.rebuild import DeltaChannels, Inference
from inspector.history.schedule import Wiring, is_newer
from inspector.history.snapshot import Snapshot, Step
from inspector.history.task import Task, with_exact_tasks
from inspector.history.task_matching import tasks_of
from inspector.history.tree import Tree
from inspector.store.protocol import Checkpoint, Link, ThreadRows, Write
from inspector.support.cache import Cache
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

_MOST_LEAVES_STUDIED = 32
_MOST_EDITS_STUDIED = 1000
_WRITE_BYTES = 8_000_000
_AHEAD_ROWS = 100
_AHEAD_BYTES = 32_000_000
_SOURCE_NAMES = {"input": "input", "update": "edit", "fork": "fork"}


class State(Struct, frozen=True):
    values: dict[str, Value]
    # How each value that is not stored in the checkpoint was arrived at.
    inferred: dict[str, Inference]


class Exact(Struct, frozen=True):
    """What the graph's own `get_state_history` says of a checkpoint."""

    # Each as its id and its name.
    tasks: list[tuple[str, str]]
    # Those that the checkpoint does not itself hold.
    values: dict[str, Value]


# Gives None where it cannot say.
ExactStateProvider: TypeAlias = "Callable[[Thread, Key], Exact | None]"


class Thread:
    def __init__(
        self,
        thread_id: str,
        links: list[Link],
        store: ThreadRows,
        cache: CheckpointCache,
        exact_state: "ExactStateProvider | None" = None,
    ) -> None:
        self._links = links
        self._exact_state = exact_state
        self.id = thread_id
        self.trees: dict[str, Tree] = {ns: Tree(list(group)) for ns, group in groupby(links, lambda link: link.ns)}
        self.top = outermost(self.trees)
        # Checkpoints whose rows are known to be readable.
        self.sound: set[Key] = set()
        self._store = store
        self._cache = cache
        self._writes: Cache[Key, list[Write]] = Cache(_WRITE_BYTES, at_least=3)
        self._snapshots: Cache[Key, Snapshot] = Cache(_WRITE_BYTES, at_least=3)
        self._tasks_by_id: Cache[Key, dict[str | None, Task]] = Cache(1)
        self._sends: Cache[Key, list[Value]] = Cache(1)
        self._branches: dict[Key, list[Key]] = {}
        self._wirings: dict[str, Wiring] = {}
        self._agent_names: dict[str, str | None] = {}
        self._deltas = DeltaChannels(weakref.proxy(self))  # no cycle, so a thread's caches go when it does
        self._updates = CommandUpdates(weakref.proxy(self))
        callers = (caller_of(ns) for ns in self.trees if ns)
        self._subgraph_tasks = {task_id: node for node, task_id in callers if task_id}

    def unattached(self) -> "Thread":
        """As the file alone shows it."""
        return Thread(self.id, self._links, self._store, self._cache) if self._exact_state else self

    def key(self, ns: str, checkpoint_id: str) -> Key:
        return Key(self.id, ns, checkpoint_id)

    def head(self, ns: str | None = None) -> Key:
        ns = self.top if ns is None else ns
        return self.key(ns, self.trees[ns].head)

    def newest_first(self, ns: str) -> list[Key]:
        return [self.key(ns, checkpoint_id) for checkpoint_id in reversed(self.trees[ns].ids)]

    def branch_end(self, key: Key) -> Key:
        """The newest checkpoint that descends from this one."""
        onward, checkpoint_id = self.trees[key.ns].main_children(), key.checkpoint_id
        while checkpoint_id in onward:
            checkpoint_id = onward[checkpoint_id]
        return self.key(key.ns, checkpoint_id)

    @cached_property
    def size(self) -> int:
        """Of its checkpoints."""
        return sum(link.size for tree in self.trees.values() for link in tree.links.values())

    def oldest_first(self) -> list[Key]:
        """Of every namespace."""
        return sorted((key for ns in self.trees for key in self.newest_first(ns)), key=lambda key: key.checkpoint_id)

    def __contains__(self, key: Key) -> bool:
        return key.thread_id == self.id and key.ns in self.trees and key.checkpoint_id in self.trees[key.ns].links

    def link(self, key: Key) -> Link:
        return self.trees[key.ns].links[key.checkpoint_id]

    def parent(self, key: Key) -> Key | None:
        parent_id = self.trees[key.ns].parents.get(key.checkpoint_id)
        return None if parent_id is None else self.key(key.ns, parent_id)

    def children(self, key: Key) -> Sequence[Key]:
        """Those of a fork are kept, since each of its branches may ask."""
        ids = self.trees[key.ns].children.get(key.checkpoint_id, ())
        if len(ids) < 2:
            return [self.key(key.ns, child) for child in ids]
        if key not in self._branches:
            self._branches[key] = [self.key(key.ns, child) for child in ids]
        return self._branches[key]

    @cached_property
    def runs(self) -> dict[tuple[str, str | None], list[Run]]:
        """Subgraph runs, by the namespace and checkpoint id that they started from."""
        return place_runs(self.trees, self._store.task_starts(self.id)) if len(self.trees) > 1 else {}

    @cached_property
    def runs_by_step(self) -> tuple[dict[Key, list[Run]], dict[Key, list[Run]]]:
        """The finished ones by the checkpoint that they led to, and the others by the one that they started from."""
        finished: dict[Key, list[Run]] = {}
        unfinished: dict[Key, list[Run]] = {}
        for (ns, start), runs in self.runs.items():
            tree = self.trees[ns]
            later = tree.roots if start is None else tree.children.get(start)
            for run in runs:
                if later:
                    led_to = next((child for child in later if child > run.checkpoint_ids[0]), later[-1])
                    finished.setdefault(self.key(ns, led_to), []).append(run)
                elif start:
                    unfinished.setdefault(self.key(ns, start), []).append(run)
        return finished, unfinished

    def subagent(self, ns: str) -> str | None:
        """The name of the agent that a subgraph is. A subgraph with none of its own inherits its caller's."""
        name = self._agent_name(ns) if ns else None
        return name if name and name != self._agent_name(ns.rpartition("|")[0]) else None

    def namespace_of(self, task: Task) -> str | None:
        """That of the first subgraph that ran inside a task."""
        return self._task_namespaces.get(task.id)

    def checkpoint(self, key: Key) -> Checkpoint:
        return self._cache.checkpoint(key, self.link(key))

    def outline(self, key: Key) -> Outline:
        return self._cache.outline(key, self.link(key))

    def metadata(self, key: Key) -> Value:
        return self.outline(key).metadata or self.checkpoint(key).metadata.value

    def reading_ahead(self, keys: Iterable[Key], shared_file: str | None = None) -> Iterator[Key]:
        """The same keys, for a pass that wants each one's step and none of its values.

        A blob pushes everything else out of the processor's cache, so it is quicker to outline many in a row.
        With `shared_file`, another process reads some of them from there.
        """
        outlined: list[Key] = []
        size = 0
        located = ((key, self.link(key)) for key in keys)
        batches = iter(lambda: list(islice(located, _AHEAD_ROWS)), [])
        outlines: Iterator[Outline] = chain.from_iterable(map(self._cache.outlines, batches))
        if shared_file:
            from inspector.history.shared_outlines import shared_outlines

            outlines = shared_outlines(shared_file, self._cache, batches)
        for outline in outlines:
            size += max(outline.size, 3 * outline_weight(outline))  # so that none leaves its cache before its turn
            outlined.append(outline.key)
            if len(outlined) == _AHEAD_ROWS or size > _AHEAD_BYTES:
                yield from self._with_snapshots(outlined)
                outlined, size = [], 0
        yield from self._with_snapshots(outlined)

    def _with_snapshots(self, keys: list[Key]) -> list[Key]:
        """Made in one run too, as far as the caches will keep them."""
        room = _WRITE_BYTES // 4
        ready = []
        known = {key: self._writes.get(key) for key in keys}
        read = self._store.writes_of([key for key, writes in known.items() if writes is None])
        for key, writes in known.items():
            writes = next(read) if writes is None else writes
            room -= (weight := _weight(writes))
            self._writes.put(key, writes, weight)
            if room < 0:
                break
            ready.append(key)
        for key in ready:
            self.snapshot(key)
        return keys

    def write_sizes(self) -> dict[Key, int]:
        return self._store.write_sizes(self.id)

    def orphaned_writes(self) -> Iterator[tuple[Key, Write]]:
        for orphans in self._store.orphans(self.id):
            key = self.key(orphans.ns, orphans.checkpoint_id)
            yield from ((key, write) for write in self._store.writes(key))

    def was_resumed(self, key: Key) -> bool:
        """Whether the step that made this checkpoint began a new call, after a pause of any length."""
        parent = self.parent(key)
        return parent is not None and self.outline(parent).versions_seen.get(INTERRUPT) != self.outline(
            key
        ).versions_seen.get(INTERRUPT)

    def writes(self, key: Key) -> list[Write]:
        writes = self._writes.get(key)
        if writes is None:
            writes = self._store.writes(key)
            self._writes.put(key, writes, _weight(writes))
        return writes

    def snapshot(self, key: Key) -> Snapshot:
        if known := self._snapshots.get(key):
            return known
        outline, writes = self.outline(key), self.writes(key)
        wiring = self._wiring(key.ns)
        if outline.format_version < FORMAT_WITH_NAMED_EDGES and (children := self.children(key)):
            # A later release renames these channels as it resumes a thread, so only the children still show them.
            wiring = Wiring([*map(self.outline, children), self.outline(self.head(key.ns))])
        snapshot = Snapshot(outline, tasks_of(outline, writes, wiring, self._subgraph_tasks))
        if self._exact_state and snapshot.is_in_doubt and (exact := self._exact_state(self, key)):
            snapshot = Snapshot(outline, with_exact_tasks(snapshot.tasks, exact.tasks), is_exact=True)
        if outline.tools:
            snapshot = replace(snapshot, tasks=[self._with_tool(task, outline) for task in snapshot.tasks])
        return self._snapshots.put(key, snapshot, 4000 + _weight(writes))

    def sends(self, key: Key) -> list[Value]:
        """Those of the last checkpoint asked about are kept, since its tasks ask in turn."""
        sends = self._sends.get(key)
        return self._sends.put(key, sends_of(self.checkpoint(key))) if sends is None else sends

    def task(self, key: Key, task_id: str) -> Task | None:
        """One of those that start from a checkpoint, of which there may be thousands."""
        tasks = self._tasks_by_id.get(key)
        if tasks is None:
            tasks = self._tasks_by_id.put(key, {task.id: task for task in self.snapshot(key).tasks})
        return tasks.get(task_id)

    def step(self, key: Key) -> Step:
        snapshot, parent_key = self.snapshot(key), self.parent(key)
        parent = None if parent_key is None else self.snapshot(parent_key)
        outline, before = snapshot.outline, parent.outline if parent else None
        changed = self._changed(snapshot, parent)
        if outline.source in _SOURCE_NAMES:
            return Step(snapshot, parent, [], [_SOURCE_NAMES[outline.source]], False, changed)
        gap = None if before is None or before.step is None or outline.step is None else outline.step - before.step
        if parent is not None and gap in (1, None):
            tasks = [task for task in parent.tasks if task.kind != "edit" and (task.kind != "input" or task.updates)]
            ran = [task.name for task in tasks if task.is_scheduled or task.kind == "handler"]
            if ran or parent.outline.problem or outline.problem:
                return Step(snapshot, parent, tasks, ran, False, changed)
        return Step(snapshot, parent, [], _advanced_nodes(outline, before), gap != 1, changed)

    def state(self, key: Key) -> State:
        outline, stored = self.outline(key), self.checkpoint(key).body.channels
        values = {name: stored[name] for name in outline.state_channels if name in stored}
        inferred = {}
        updates = {} if outline.problem else command_updates(self.writes(key))
        for name in self.delta_channels(outline):
            values[name], inferred[name] = self._deltas.value_at(key, name, updates.pop(name, ()))
        for name, writes in updates.items():
            if name in self._wiring(key.ns).delta_channels:
                values[name], inferred[name] = self._deltas.value_at(key, name, writes)
            else:
                values[name], inferred[name] = self._updates.applied(key, name, values.get(name), writes)
        if inferred and self._exact_state and (exact := self._exact_state(self, key)):
            for name in inferred.keys() & exact.values.keys():
                values[name] = exact.values[name]
                del inferred[name]
        return State(values, inferred)

    def step_name(self, key: Key) -> str:
        step = self.outline(key).step
        return f"checkpoint …{key.checkpoint_id[-8:]}" if step is None else f"step {step}"

    def delta_sources(self, key: Key, channel: str) -> Iterator[Value]:
        """What LangGraph rebuilds a DeltaChannel from, newest first: its writes, back to a stored value."""
        ancestor = self.parent(key)
        while ancestor:
            yield from (write.value for write in self.writes(ancestor) if write.channel == channel)
            if channel in self.outline(ancestor).sizes:
                yield self.checkpoint(ancestor).body.channels[channel]
                return
            ancestor = self.parent(ancestor)

    def channels(self, key: Key) -> dict[str, Value]:
        """The state, and then the bookkeeping channels."""
        values = self.readable_state(key).values
        return {**values, **self.checkpoint(key).body.channels, **values}

    def readable_state(self, key: Key) -> State:
        """For callers to whom an unreadable row must not look like an empty state."""
        if problem := self.outline(key).problem:
            raise InspectorError(f"The checkpoint {key.checkpoint_id} cannot be read: {problem}.")
        return self.state(key)

    @cached_property
    def _task_namespaces(self) -> dict[str | None, str]:
        return {task_id: ns for ns in sorted(self.trees, reverse=True) if (task_id := caller_of(ns)[1])}

    def _agent_name(self, ns: str) -> str | None:
        if ns in self.trees and ns not in self._agent_names:
            self._agent_names[ns] = self.metadata(self.head(ns)).text_field("lc_agent_name")
        return self._agent_names.get(ns)

    def _with_tool(self, task: Task, outline: Outline) -> Task:
        tool = outline.tools[task.index] if task.kind == "send" and task.index is not None else None
        return replace(task, tool=tool, subagent=self.subagent(self.namespace_of(task) or "")) if tool else task

    def _wiring(self, ns: str) -> Wiring:
        if ns not in self._wirings:
            tree = self.trees[ns]
            studied = []
            for leaf in tree.leaves[-_MOST_LEAVES_STUDIED:]:
                # The parent too: the leaf may be unreadable, or a snapshot that lists no delta channels.
                nearest = (leaf, *filter(None, [tree.parents.get(leaf)]))
                studied += [self.outline(self.key(ns, checkpoint_id)) for checkpoint_id in nearest]
            wiring = Wiring(studied)
            # Only a run is sure to list the delta channels, so look back past any edits.
            for checkpoint_id in islice(tree.lineage(tree.head), _MOST_EDITS_STUDIED):
                outline = self.outline(self.key(ns, checkpoint_id))
                wiring.delta_channels.update(outline.delta_channels)
                if outline.source not in ("update", "fork"):
                    break
            self._wirings[ns] = wiring
        return self._wirings[ns]

    def delta_channels(self, outline: Outline) -> list[str]:
        """Those that have been written, and whose value this checkpoint does not hold."""
        known = self._wiring(outline.key.ns).delta_channels.union(outline.delta_channels)
        return sorted(name for name in known if name in outline.versions and name not in outline.sizes)

    def _changed(self, snapshot: Snapshot, parent: Snapshot | None) -> list[str]:
        outline = snapshot.outline
        if outline.problem or (parent and parent.outline.problem):
            return []
        before = parent.outline.digests if parent else {}
        versions = parent.outline.versions if parent else {}
        deltas = {*self.delta_channels(outline), *(self.delta_channels(parent.outline) if parent else ())}
        changed = {
            name for name in {*outline.digests, *before} - deltas if outline.digests.get(name) != before.get(name)
        }
        changed.update(name for name in deltas if is_newer(outline.versions.get(name), versions.get(name)))
        inputs = (task for each in (snapshot, parent) if each for task in each.tasks if task.kind == "input")
        updated = {name for task in inputs for name in command_updates(task.rows)}
        if updated and parent:
            now, then = self.state(outline.key).values, self.state(parent.outline.key).values
            same = {name for name in updated if name in now and name in then and now[name].same_bytes(then[name])}
            changed = (changed | updated) - same
        return sorted(changed)


def _weight(writes: list[Write]) -> int:
    return 200 + sum(600 + write.size for write in writes)


def _advanced_nodes(outline: Outline, before: Outline | None) -> list[str]:
    """The nodes that have seen something new since `before`, in the order they last ran."""
    earlier: dict[str, dict[str, Version]] = before.versions_seen if before else {}
    nodes = [
        node for node, seen in outline.versions_seen.items() if node not in NOT_NODES and seen != earlier.get(node)
    ]
    if before is None and outline.parent_id is not None:
        return []  # with the parent pruned, these would be all the nodes that ever ran
    return sorted(
        nodes, key=lambda node: max((str(v).zfill(32) for v in outline.versions_seen[node].values()), default="~")
    )
