"""Two checkpoints side by side, and who wrote each difference."""

from collections.abc import Iterator
from functools import cached_property
from operator import itemgetter

from inspector.analysis.diff.values import Change, diff_fields
from inspector.codec.value import Value
from inspector.history.reducers import overwritten_with
from inspector.history.snapshot import Step
from inspector.history.task import Task
from inspector.history.thread import State, Thread
from inspector.store.protocol import Write
from inspector.support.keys import Key

_EMPTY = State({}, {})
MOST_STEPS_ATTRIBUTED = 200


class Comparison:
    """`key` against `base`, which may be in another thread, or else against its parent."""

    def __init__(self, thread: Thread, key: Key, base: tuple[Thread, Key] | None = None) -> None:
        self.thread = thread
        self.key = key
        parent = thread.parent(key)
        self.base = base or (None if parent is None else (thread, parent))
        self.is_against_parent = self.base is None or self.base[1] == parent
        self.after = thread.readable_state(key)
        self.before = _EMPTY if self.base is None else self.base[0].readable_state(self.base[1])
        self._channel_writers: dict[str, list[str]] = {}
        self._holders: dict[str, dict[object, dict[str, int]]] = {}

    def changes(self) -> Iterator[Change]:
        return diff_fields(self.before.values, self.after.values)

    @property
    def channels(self) -> list[str]:
        return list({**self.after.values, **self.before.values})

    def changes_in(self, channel: str) -> Iterator[Change]:
        before, after = (
            {channel: side[channel]} if channel in side else {} for side in (self.before.values, self.after.values)
        )
        return diff_fields(before, after)

    @property
    def parent_is_missing(self) -> bool:
        return self.base is None and self.thread.link(self.key).parent_id is not None

    def writers(self, change: Change) -> list[str]:
        """The nodes whose writes hold a change; all that wrote its channel, if those cannot be told apart."""
        channel = str(change.path[0])
        names = self.channel_writers(channel)
        if len(names) < 2 or len(change.path) < 2 or not self.is_against_parent:
            return names
        side = self.before if change.op == "removed" and len(change.path) == 2 else self.after
        part, holder = change.path[1], side.values[channel]
        wanted = _marks(holder.items[part]) if isinstance(part, int) else {("key", part)}
        found = (pair for mark in wanted for pair in self._written(channel).get(mark, {}).items())
        return list(dict(sorted(found, key=itemgetter(1)))) or names

    def channel_writers(self, channel: str) -> list[str]:
        if channel not in self._channel_writers:
            steps = (each for each in self._writers if len(self._writers) == 1 or channel in each.changed)
            self._channel_writers[channel] = list(dict.fromkeys(name for each in steps for name in each.of(channel)))
        return self._channel_writers[channel]

    @cached_property
    def _writers(self) -> list["Writers"]:
        return [Writers(self.thread, step) for step in self._steps]

    @cached_property
    def _steps(self) -> list[Step]:
        """The steps from the base to here, oldest first. None if the base is no ancestor, or very far back."""
        if self.is_against_parent:
            return [self.thread.step(self.key)]
        assert self.base is not None
        base = self.base[1]
        between: list[str] = []
        if base[:2] == self.key[:2]:
            for checkpoint_id in self.thread.trees[self.key.ns].lineage(self.key.checkpoint_id):
                if checkpoint_id == base.checkpoint_id:
                    return [self.thread.step(self.thread.key(self.key.ns, id_)) for id_ in reversed(between)]
                between.append(checkpoint_id)
                if len(between) > MOST_STEPS_ATTRIBUTED:
                    break
        return []

    def _written(self, channel: str) -> dict[object, dict[str, int]]:
        """For each mark of an item, the nodes whose writes hold it, with the place of the first such write."""
        if channel not in self._holders:
            holders = self._holders[channel] = {}
            for place, (task, row) in enumerate(self._writers[0].rows.get(channel, ())):
                value = overwritten_with(row.value) or row.value
                marks = {mark for item in (value, *value.items) for mark in _marks(item)}
                for mark in marks | {("key", name) for name in value.fields}:
                    holders.setdefault(mark, {}).setdefault(task.name, place)
        return self._holders[channel]


class Writers:
    """Who wrote each channel in one step, which may have thousands of tasks or of channels."""

    def __init__(self, thread: Thread, step: Step) -> None:
        self._thread, self.step = thread, step
        self.changed = set(step.changed)
        self.rows: dict[str, list[tuple[Task, Write]]] = {}
        self._names: dict[str, dict[str, None]] = {}
        for task in writing_tasks(step):
            for row in task.rows:
                self.rows.setdefault(row.channel, []).append((task, row))
                self._names.setdefault(row.channel, {})[task.name] = None

    def of(self, channel: str) -> list[str]:
        step = self.step
        if channel in self._names or step.spans_steps:
            return list(self._names.get(channel, ()))
        if step.outline.source == "update":
            return step.ran
        if any(task.rows for task in step.tasks):
            return []  # no task wrote it: the channel cleared itself, or took its starting value
        # The oldest files have no write rows, but list each node's output in the metadata.
        recorded = self._thread.metadata(step.outline.key).fields.get("writes")
        outputs = recorded.fields if recorded and step.outline.source == "loop" else {}
        names = [
            node for node, output in outputs.items() if any(channel in part.fields for part in (output, *output.items))
        ]
        return names or (step.ran if len(step.ran) == 1 and step.tasks else [])


def writers_of(thread: Thread, step: Step, channel: str) -> list[str]:
    """The nodes that wrote a channel in one step."""
    return Writers(thread, step).of(channel)


def writing_tasks(step: Step) -> list[Task]:
    """A Command's update shows at the checkpoint it was given at, a step before the nodes' writes would."""
    commands = [task for task in step.snapshot.tasks if task.kind == "input"]
    return [*(task for task in step.tasks if task.kind != "input"), *commands]


def _marks(item: Value) -> set[object]:
    """Ways to know an item again after a reducer has given it an id, or filled in its defaults."""
    marks: set[object] = {item.digest}
    if record_id := item.text_field("id"):
        marks.add(("id", record_id))
    if (content := item.fields.get("content")) and content.size > 2:
        marks.add(content.digest)
    return marks
