"""The tools. Each is its arguments, its description and a call to `api`; none writes, or loads a graph."""

from collections.abc import Iterator
from typing import Annotated, Any

from msgspec import Meta, Struct

from inspector.api.blame import blame
from inspector.api.calls import INFERRED, call_records, calls_in
from inspector.api.checks import doctor, finding_record
from inspector.api.diff import diff
from inspector.api.masks import Masks
from inspector.api.memory import item_record, memory_in
from inspector.api.search import HitView, search
from inspector.api.selection import Selector, select_threads, selector_of
from inspector.api.sizes import Measurement
from inspector.api.skipped import skipped_following
from inspector.api.source import Source
from inspector.api.threads import records_of, summaries_of
from inspector.mcp.pages import Listing, Whole, fields_of
from inspector.render.sizes import describe
from inspector.support.paths import parse_path

_Thread = Annotated[str | int, Meta(description="A thread's id, or its unique start.")]
_AnyThread = Annotated[str | int | None, Meta(description="One thread's id, or its unique start. The default is all.")]
_STEP = "A step number (-1 is the first input), a checkpoint id, or 'latest'."
_Step = Annotated[int | str, Meta(description=_STEP)]
_AnyStep = Annotated[int | str | None, Meta(description=_STEP)]
_Ns = Annotated[str, Meta(description="A subgraph: its namespace, or its node's name. The default is the root graph.")]
_PATH = 'A place in the state, such as messages[-1].content or files["/a.md"].'
_TIME = "an ISO date or time, or an age such as 2h."
_MOST_SUBGRAPHS = 20


class Tool(Struct, kw_only=True, forbid_unknown_fields=True):
    offset: Annotated[int, Meta(ge=0, lt=2**40, description="The last answer's next_offset.")] = 0
    limit: Annotated[int, Meta(ge=1, lt=2**40, description="At most this many items.")] = 30

    def run(self, source: Source, masks: Masks) -> Listing | Whole:
        raise NotImplementedError


class ListTool(Tool, kw_only=True):
    item: Annotated[int, Meta(ge=0, lt=2**40, description="The n of one item, to see more of it.")] | None = None
    inside: Annotated[str, Meta(description="With item: a path in it, such as after.content, to read in full.")] = ""


class _Selecting(ListTool, kw_only=True):
    meta: Annotated[dict[str, Any] | None, Meta(description='Only threads with this metadata: {"user_id": 7}.')] = None
    since: Annotated[str | None, Meta(description=f"Only threads last updated since {_TIME}")] = None
    before: Annotated[str | None, Meta(description=f"Only threads last updated before {_TIME}")] = None
    status: Annotated[str | None, Meta(description="Only: failed, interrupted, unfinished, done or unknown.")] = None
    next: Annotated[str | None, Meta(description="Only threads in which this node runs next.")] = None

    @property
    def selector(self) -> Selector:
        return selector_of(self.meta, self.since, self.before, self.status, self.next)


class Threads(_Selecting, kw_only=True):
    """List the threads, newest first, with status, metadata and first input. Start here."""

    def run(self, source: Source, masks: Masks) -> Listing:
        selector = self.selector
        most = self.offset + self.limit + 1 if self.item is None else self.item + 1
        rows = select_threads(source, selector, most)

        def plain(row: Any) -> Any:
            summaries, mask = summaries_of(source, [row]), masks.of_thread(row.thread_id)
            (info,) = records_of(source, summaries)
            fields = fields_of(info, *["status_inferred"] * (not info.status_inferred))
            return mask.value(fields) | {"input": mask.excerpt(summaries[0].preview)}

        nothing = [] if rows else [selector.nothing_found if selector else "There are no threads yet."]
        return Listing(rows, plain, len(rows) if len(rows) < most else None, None, [*selector.notes, *nothing])


class History(ListTool, kw_only=True):
    """List a thread's steps, newest first: which nodes ran, what changed, what is next, and errors or interrupts."""

    thread: _Thread
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Listing:
        thread = source.thread(str(self.thread))
        ns, mask = thread.namespace(self.ns), masks.of_thread(thread.id)
        steps, inner = thread.steps(ns), thread.subgraphs(ns, _MOST_SUBGRAPHS)
        about = {"thread_id": thread.id, "status": thread.status} | ({"subgraphs": inner} if inner else {})
        return Listing(steps, lambda step: mask.value(_step(step.record(None))), len(steps), mask.value(about))


class Show(Tool, kw_only=True):
    """Show the state at a step, shortened. With `path`, show one part of it, down to a whole text."""

    thread: _Thread
    step: _Step = "latest"
    path: Annotated[str, Meta(description=_PATH)] = ""
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Whole:
        step = source.step(str(self.thread), self.step, self.ns)
        part, mask = step.part(parse_path(self.path)), masks.of_thread(step.thread.id)
        about = None if self.path else mask.value(_step(step.record(None)))
        return Whole(mask.value(part.record()), about, part.inferences)


class Diff(ListTool, kw_only=True):
    """List what a step changed in the state, and which node wrote each change. `against` names another step."""

    thread: _Thread
    step: _Step = "latest"
    against: _AnyStep = None
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Listing:
        step = source.step(str(self.thread), self.step, self.ns)
        found, mask = diff(step, self.against).record(), masks.of_thread(step.thread.id)
        about = {"from": found.from_id, "to": found.to_id}
        inferred = [f"{name} is {how}." for name, how in (found.inferred or {}).items()]
        return Listing(found.changes, lambda change: mask.value(fields_of(change)), len(found.changes), about, inferred)


class Doctor(_Selecting, kw_only=True):
    """Say what went wrong, gravest first: the thread, the step, the cause and a fix."""

    thread: _AnyThread = None

    def run(self, source: Source, masks: Masks) -> Listing:
        check = doctor(source, _text(self.thread), selector=self.selector).run()

        def plain(finding: Any) -> Any:
            record, mask = finding_record(finding), masks.of_thread(finding.thread_id)
            worded = {"message": mask.excerpt(record.message), "fix": mask.excerpt(record.fix)}
            return mask.value(fields_of(record, "saving_bytes")) | worded

        about = None if check.findings else {"coverage": check.coverage()}
        return Listing(check.findings, plain, len(check.findings), about, [*self.selector.notes, *check.caveats])


class Calls(ListTool, kw_only=True):
    """List a thread's model and tool calls, oldest first. Prompts are in a recording only, with `step` or `item`."""

    thread: _Thread
    step: _AnyStep = None
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Listing:
        calls = calls_in(source, str(self.thread))
        chosen = calls.chosen(self.step, self.ns)

        def plain(call: Any) -> Any:
            is_brief = call.kind == "model" and self.step is None and self.item is None
            fields = fields_of(next(call_records([call])), *["request"] * is_brief)
            return masks.of_thread(call.key.thread_id).value(fields)

        inferred = [INFERRED] * any(not call.is_recorded for call in chosen)
        return Listing(chosen, plain, len(chosen), None, [*calls.warnings, *inferred])


class Blame(ListTool, kw_only=True):
    """List every step that changed one field of the state, oldest first, and the node that wrote it."""

    thread: _Thread
    path: Annotated[str, Meta(description=_PATH)]
    at: _Step = "latest"
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Listing:
        end, path = source.step(str(self.thread), self.at, self.ns), parse_path(self.path)
        revisions, mask = blame(end, path), masks.of_thread(end.thread.id)

        def plain(revision: Any) -> Any:
            record = revision.record()
            return mask.value(fields_of(record, "abridged", *(["before", "after"] if record.abridged else ["changes"])))

        return Listing(revisions, plain, None, None, skipped_following(end, path))


class Search(_Selecting, kw_only=True):
    """Find where a text first appeared in each thread, newest thread first, and then in long-term memory."""

    text: str
    thread: _AnyThread = None
    regex: bool = False
    match_case: bool = False

    def run(self, source: Source, masks: Masks) -> Listing:
        selector, warnings = self.selector, list(self.selector.notes)
        how = _text(self.thread), self.regex, self.match_case
        hits = search(source, self.text, *how, warn=warnings.append, selector=selector)

        def shown(hits: Iterator[HitView | None]) -> Iterator[dict[str, Any]]:
            for hit in filter(None, hits):
                record = hit.record()
                mask = masks.of_item(hit.item) if hit.item else masks.of_thread(record.thread_id)
                # A match inside a secret is left out, or the secret could be found a letter at a time.
                if record.match in (excerpt := mask.excerpt(record.excerpt)):
                    yield mask.value(fields_of(record, "match")) | {"excerpt": excerpt}

        return Listing(shown(hits), lambda fields: fields, None, None, warnings)


class Sizes(_Selecting, kw_only=True):
    """Say where the bytes are. It lists the largest threads, one thread's channels, or with `path` a field's parts."""

    thread: _AnyThread = None
    path: Annotated[str | None, Meta(description=f"With thread. {_PATH}")] = None
    ns: _Ns = ""

    def run(self, source: Source, masks: Masks) -> Listing:
        measurement = Measurement(source, _text(self.thread), self.path, self.ns, self.selector).run()
        if self.path is not None:
            measurement.add_parts(describe)
        sizes, mask = measurement.record(), masks.of_thread(measurement.totals.thread_id)
        listed = "parts" if self.path is not None else "threads" if self.thread is None else "channels"
        about = fields_of(sizes, listed, "threads", "warnings")
        if "channels" in about:
            about["channels"] = {each.channel: each.checkpoint_bytes + each.write_bytes for each in sizes.channels}

        def plain(part: Any) -> Any:
            fields = mask.value(fields_of(part))
            return fields | ({"preview": mask.excerpt(part.preview)} if "preview" in fields else {})

        items = getattr(sizes, listed)
        return Listing(items, plain, len(items), mask.value(about), [*self.selector.notes, *sizes.warnings])


class Store(ListTool, kw_only=True):
    """List the items of long-term memory, LangGraph's Store, in a namespace and under it. With `key`, show one."""

    namespace: Annotated[str | list[str] | None, Meta(description="Such as users/ada. The default is all.")] = None
    key: str | None = None

    def run(self, source: Source, masks: Masks) -> Listing:
        view = memory_in(source, self.namespace, self.key)
        is_empty = not view.namespace and not view.memory.holds()
        items, warnings = [view.item] if view.item else view.memory.items(view.namespace), list(view.memory.notes)

        def plain(item: Any) -> Any:
            record = item_record(item)
            return masks.of_item(item).value(fields_of(record, "vector_bytes", *["expired"] * (not record.expired)))

        return Listing(items, plain, 1 if view.item else None, None, [*[view.if_empty] * is_empty, *warnings])


TOOLS: dict[str, type[Tool]] = {
    kind.__name__.lower(): kind for kind in (Threads, History, Show, Diff, Doctor, Calls, Blame, Search, Sizes, Store)
}


def _step(snapshot: Any) -> dict[str, Any]:
    fields = fields_of(snapshot, "sizes", "tasks")
    notable = [fields_of(task) for task in snapshot.tasks if task.error or task.interrupts or task.dropped_keys]
    return fields | ({"tasks": notable} if notable else {})


def _text(thread: str | int | None) -> str | None:
    return None if thread is None else str(thread)
