"""The Diff, State and Metadata views of a checkpoint."""

from collections.abc import Iterator
from itertools import islice

from rich.text import Text

from inspector.analysis.diff.comparison import Comparison
from inspector.api.diff import DiffView
from inspector.api.views import StepView
from inspector.codec.channels import START
from inspector.codec.value import Built, Fields, Value, built
from inspector.render.changes import USUAL, DiffLook, change_entries
from inspector.render.entries import Entry, ValueEntry, inference_entry, paragraph
from inspector.render.steps import counted
from inspector.render.tasks import task_entry
from inspector.render.text import line
from inspector.support.errors import InspectorError
from inspector.support.units import count, format_size

_MOST_CHANGES_A_CHANNEL = 1000
_MOST_STOPS_OPEN = 3
_MOST_QUIET_STEPS = 20


def span_name(step: StepView, base: StepView | None) -> str:
    """Such as `step 3 → step 4`, with whatever else it takes to tell the two apart."""
    if base is None:
        return step.name
    start, end = base.name, step.name
    if base.thread.id != step.thread.id:
        return f"{base.thread.id[:30]} {start} → {end}"
    if start == end:
        return f"{start} (…{base.key.checkpoint_id[-8:]}) → {end} (…{step.key.checkpoint_id[-8:]})"
    return f"{start} → {end}"


def diff_heading(diff: DiffView) -> Text:
    thread, key = diff.step.located
    ran = f"  {counted(thread.step(key).ran)}" if diff.comparison.is_against_parent else ""
    return line((thread.id, "strong"), f"  {span_name(diff.step, diff.base)}", (ran, "node"))


def step_heading(view: StepView) -> Iterator[Text]:
    thread, key = view.located
    step = thread.step(key)
    yield line((thread.id, "strong"), f"  {view.name}  ", (key.checkpoint_id, "dim"))
    facts = {"ran": counted(step.ran), "next": counted(step.snapshot.next), "at": step.outline.created_at}
    for name, fact in {**facts, "size": format_size(step.outline.size)}.items():
        if fact:
            yield line((f"{name:<5}", "dim"), fact)


def stops(step: StepView, width: int) -> list[Entry]:
    """The tasks that failed or are waiting, if the run ended at this checkpoint."""
    thread, key = step.located
    tasks = [] if thread.children(key) else thread.snapshot(key).acting
    stopped = [task for task in tasks if task.outcome in ("failed", "interrupted")]
    is_open = len(stopped) <= _MOST_STOPS_OPEN
    return [task_entry(step, task, width, ("stop", task.id), is_open) for task in stopped]


def edit_entries(diff: DiffView, width: int, most: int | None = None) -> list[Entry]:
    """The changes alone, for the preview of an edit."""
    return change_entries(diff.comparison, width, most)


def diff_entries(diff: DiffView, width: int, look: DiffLook = USUAL) -> list[Entry]:
    comparison, (thread, key) = diff.comparison, diff.step.located
    entries = change_entries(comparison, width, _MOST_CHANGES_A_CHANNEL, look)
    if comparison.parent_is_missing:
        notice = "The parent checkpoint is not in the database, so this is the whole state."
        entries = paragraph("no parent", notice, "warning", width) + entries
    given = thread.checkpoint(key).body.channels.get(START)
    if given is not None and comparison.is_against_parent:
        entries.append(ValueEntry("input", given, (START,), starts_open=True))
    return entries or _nothing_changed(comparison, width, look)


def _nothing_changed(comparison: Comparison, width: int, look: DiffLook) -> list[Entry]:
    thread, key = comparison.thread, comparison.key
    if not comparison.is_against_parent:
        return paragraph("empty", "The two states are the same.", "dim", width)
    if thread.outline(key).source == "fork":
        return paragraph("empty", "A fork starts from a copy of its parent's state.", "dim", width)
    notice = "No channel changed in this step."
    is_last = not thread.children(key)
    if due := [task.title for task in thread.snapshot(key).scheduled if not is_last or task.outcome == "pending"]:
        notice += f" Next: {counted(due)}."
    for back, checkpoint_id in enumerate(islice(thread.trees[key.ns].lineage(key.checkpoint_id), 1, _MOST_QUIET_STEPS)):
        earlier = thread.key(key.ns, checkpoint_id)
        if not (step := thread.step(earlier)).changed:
            continue
        if not is_last:
            notice += f" The last to change one was {thread.step_name(earlier)}."
            break
        # A thread opens on its last step, which in an agent is seldom the one that answered.
        changes = change_entries(Comparison(thread, earlier), width, _MOST_CHANGES_A_CHANNEL, look)
        last = f"The last change, {count(back + 1, 'step')} back, was {thread.step_name(earlier)}"
        heading = paragraph("last change", f"{last} ({counted(step.titles)}):", "strong", width)
        return [*paragraph("empty", notice, "dim", width), *heading, *changes]
    return paragraph("empty", notice, "dim", width)


def state_entries(step: StepView, width: int, bookkeeping: bool = False) -> list[Entry]:
    thread, key = step.located
    state = thread.readable_state(key)
    values = thread.channels(key) if bookkeeping else state.values
    entries: list[Entry] = []
    for name, value in values.items():
        entries.append(ValueEntry(name, value, (name,), inferred=name in state.inferred))
        if name in state.inferred:
            entries.append(inference_entry(name, state.inferred[name]))
    notice = "The state is empty at this step." + (
        " The input is applied in the next." if START in thread.outline(key).sizes else ""
    )
    return entries or paragraph("empty", notice, "dim", width)


def metadata_entries(step: StepView) -> Iterator[Entry]:
    thread, key = step.located
    checkpoint, outline = thread.checkpoint(key), thread.outline(key)
    parent_id = thread.link(key).parent_id
    facts = {
        "thread_id": key.thread_id,
        "checkpoint_ns": key.ns or None,
        "checkpoint_id": key.checkpoint_id,
        "parent_id": parent_id,
        "created_at": outline.created_at,
        "format": outline.format_version or None,
        "row": format_size(outline.size),
        "problem": outline.problem,
    }
    for name, fact in facts.items():
        if fact is not None:
            missing = name == "parent_id" and thread.parent(key) is None
            label = line((f"{name:<14}", "key"), str(fact), (" (not in the database)" if missing else "", "warning"))
            yield Entry(name, label, value=built(fact))
    yield ValueEntry("metadata", checkpoint.metadata.value, None, starts_open=True)
    seen: dict[str, Value] = {node: _built_map(versions) for node, versions in outline.versions_seen.items()}
    yield _unsized("channel_versions", _built_map(outline.versions))
    yield _unsized("versions_seen", Built(Fields(seen)))


def _built_map(primitives: dict[str, int | float | str]) -> Value:
    return Built(Fields({name: built(primitive) for name, primitive in primitives.items()}))


def _unsized(name: str, value: Value) -> Entry:
    def children() -> Iterator[Entry]:
        return (_unsized(inner, field) for inner, field in value.fields.items())

    label: Text = line((name, "key"), "" if value.primitive is None else f"  {value.primitive}")
    return Entry(name, label, value=value, children=children if value.fields else None)


def unreadable(error: InspectorError, width: int) -> list[Entry]:
    return paragraph("problem", str(error), "bad", width)
