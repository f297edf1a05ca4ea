"""A step's Store reads and writes."""

from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.calls.store_calls import key_in, namespace_in
from inspector.api.store_calls import WRITES, StoreCall, StoreCalls, StoreContents, store_calls_of
from inspector.api.views import StepView
from inspector.codec.value import Value
from inspector.history.namespaces import without_ids
from inspector.render.documents import document
from inspector.render.entries import Entry, ValueEntry, parts_of
from inspector.render.previews import preview
from inspector.render.steps import step_label
from inspector.render.text import Part, line
from inspector.render.threads import STATUS_MARKS
from inspector.render.tracebacks import failure_entries
from inspector.support.store_namespaces import spelled
from inspector.support.units import count, format_duration

_MOST_OPEN = 50
_ROOM = 80


def step_store_entries(
    step: StepView, width: int, task_id: str | None = None, only_writes: bool = False
) -> list[Entry]:
    calls = store_calls_of(step.thread)
    found = [call for call in calls.at(step.key, task_id) if call.operation in WRITES or not only_writes]
    return store_section(calls, found, width, is_open=len(found) <= _MOST_OPEN)


def store_section(
    calls: StoreCalls, found: list[StoreCall], width: int, is_open: bool = True, with_steps: bool = False
) -> list[Entry]:
    """One heading with all of them under it, or nothing."""
    writes = sum(call.operation in WRITES for call in found)
    counts = [count(number, noun) for number, noun in ((len(found) - writes, "read"), (writes, "write")) if number]

    def entries() -> Iterator[Entry]:
        return (_entry(number, call, calls.contents(call), width, with_steps) for number, call in enumerate(found))

    label = line(("Store", "strong"), (f"  {', '.join(counts)}", "dim"))
    return [_Section("store calls", label, children=entries, starts_open=is_open)] if found else []


class _Section(Entry):
    @property
    def is_heavy(self) -> bool:
        """Opening it reads the values."""
        return True


def _entry(number: int, call: StoreCall, contents: StoreContents, width: int, with_step: bool) -> Entry:
    request, response, failure = contents
    written = request.fields.get("value") if request and call.operation == "put" else None
    query = request.text_field("query") if request else None
    label = line(
        *((step_label(without_ids(call.key.ns), call.step), "  ") if with_step else ()),
        *((STATUS_MARKS["failed"], " ") if failure else ()),
        (call.operation[:20], "warning" if call.operation in WRITES else "good"),
        (f" {spelled(contents.namespace)[:_ROOM]}".rstrip(), "node"),
        ("" if contents.key is None else f" {contents.key[:_ROOM]}", "key"),
        f' "{query[:_ROOM]}"' if query else "",
        *_outcome(call, contents, written),
    )

    def details() -> Iterator[Entry]:
        yield from failure_entries(failure, max(width - 4, 16)) if failure else ()
        if written or (response and call.operation == "get"):
            yield from parts_of(written or _value_of(response), None)
        elif response and call.operation == "search":
            yield from (_found(place, item) for place, item in enumerate(response.items))
        elif response:
            yield from parts_of(response, None)
        yield from [ValueEntry("request", request, None)] if request else ()

    def everything() -> Iterator[str | Text]:
        for name, value in (("request", request), ("response", response)):
            yield from (line((f"── {name}", "strong")), document(value), "") if value else ()
        yield from (line(("── error", "strong")), failure.traceback or str(failure)) if failure else ()

    place = "|".join(filter(None, (without_ids(call.key.ns), call.node)))
    took = "" if call.seconds is None or width < _ROOM else f" {format_duration(call.seconds)}"
    note = line((place[-max(width // 4, 8) :], "node"), (took, "dim"))
    return Entry(number, label, note=note, value=written or response or request, children=details, in_full=everything)


def _outcome(call: StoreCall, contents: StoreContents, written: Value | None) -> list[Part]:
    arrow, response = (" → ", "dim"), contents.response
    if contents.failure:
        return [arrow, (str(contents.failure)[:300], "bad")]
    if call.row.outcome != "done":
        return [arrow, (str(call.row.outcome)[:40], "warning")]
    if call.operation in WRITES:
        return [(" = ", "dim"), preview(written)] if written else []
    if response is None or (call.operation != "get" and not response.items):
        return [arrow, ("nothing", "dim")]
    if call.operation == "get":
        return [arrow, preview(_value_of(response))]
    if call.operation == "search":
        keys = ", ".join(str(key_in(item))[:_ROOM] for item in response.items[:10])
        return [arrow, count(len(response.items), "item"), (f": {keys}", "dim")]
    return [arrow, count(len(response.items), "namespace")]


def _value_of(item: Value | None) -> Value:
    assert item is not None
    return item.fields.get("value", item)


def _found(place: int, item: Value) -> Entry:
    value, score = _value_of(item), item.fields["score"].primitive if "score" in item.fields else None
    name = (spelled(namespace_in(item))[:_ROOM], "node"), (f" {str(key_in(item))[:_ROOM]}  ", "key")
    note = line((f"score {score:.2f}" if isinstance(score, float) else "", "dim"))
    inside = (lambda: parts_of(value, None)) if value.has_parts else None
    return Entry(place, line(*name, preview(value)), note=note, value=value, children=inside)
