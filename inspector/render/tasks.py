"""Tasks: what each was given, what it wrote, and how it stopped."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from rich.text import Text

from inspector.api.timeline import TimelineRow
from inspector.api.views import StepView
from inspector.codec.approvals import approvals_in
from inspector.codec.channels import END, RETURN, SENDS, target_of
from inspector.codec.sends import argument_of
from inspector.codec.value import Value, built
from inspector.history.subagents import send_of
from inspector.history.task import UNKNOWN_NAME, Task, readable_error
from inspector.render.entries import INDENT, Entry, SourceLine, ValueEntry, paragraph, text_lines
from inspector.render.previews import call_preview, preview
from inspector.render.text import Part, line
from inspector.render.threads import STATUS_MARKS
from inspector.render.tracebacks import failure_entries, source_of
from inspector.support.units import format_size

if TYPE_CHECKING:
    from inspector.analysis.calls.recorded import TaskReport

_KIND_NAMES = {"call": "task", "handler": "error handler", "input": "Command", "edit": "update_state"}
_MOST_OPEN = 12
_ERROR_LINES = 12


def task_name(task: Task) -> Text:
    place = f"[{task.index}]" if task.kind == "send" and not task.tool else ""
    return line((task.title, "node"), (place, "dim"), (" (inferred)" if task.name_inferred else "", "warning"))


def task_outcome(task: Task) -> Text:
    """Its error, its question or its result, on one line."""
    if task.outcome == "failed":
        return line((readable_error(task.error or "")[:300], "bad"))
    if task.outcome == "interrupted":
        if approvals := approvals_in(task.questions[-1]):
            calls = (line(" ", call_preview(approval.call, 80)) for approval in approvals[:4])
            return line(("approve?", "warning"), *calls)
        return line(("asks ", "warning"), preview(task.questions[-1]))
    if task.outcome == "pending":
        return line(("not finished", "dim"))
    parts: list[Part] = []
    for row in task.updates[:4]:
        name = "→ " if row.channel in (RETURN, END) else f"{row.channel}: "
        parts += [", " if parts else "", (name, "dim"), preview(row.value, 80)]
    return line(*parts) if parts else line(("wrote nothing", "dim"))


def task_entries(view: StepView, width: int) -> list[Entry]:
    thread, key = view.located
    step, parent = thread.step(key), view.parent
    entries: list[Entry] = []
    if step.tasks and parent:
        entries.append(Entry("ran", ("Ran in this step", "strong")))
        entries += _listed("ran", parent, step.tasks, width, starts_open=True)
    if step.snapshot.tasks:
        is_last = not thread.children(key)
        entries.append(Entry("next", ("Due next" if is_last else "Started from this step", "strong")))
        entries += _listed("next", view, step.snapshot.tasks, width, starts_open=is_last or not step.tasks)
    return entries or paragraph("empty", "The file records no task for this step.", "dim", width)


def task_entry(start: StepView, task: Task, width: int, key: Hashable, starts_open: bool = True) -> Entry:
    """`start` is the checkpoint that the task started from."""
    # Read now: an entry's children may be opened where I/O is not allowed.
    send = send_of(*start.located, task)
    given = argument_of(send) if send else None
    report = start.report(task)
    flag = "  dropped keys" if report and report.dropped_keys and not starts_open else ""
    kind = f"  {task.label}" if task.tool else f"  {_KIND_NAMES[task.kind]}" if task.kind in _KIND_NAMES else ""
    mark = ("·", "dim") if task.kind == "input" else STATUS_MARKS[task.outcome]
    return Entry(
        key,
        line(
            mark,
            " ",
            task_name(task),
            (kind, "dim"),
            (flag, "warning"),
            "" if starts_open else line("  ", task_outcome(task)),
        ),
        note=line((format_size(sum(row.size for row in task.rows)) if task.rows else "", "dim")),
        children=lambda: _details(task, given, report, width - INDENT),
        source=source_of(report.failure.culprit) if report and report.failure else None,
        starts_open=starts_open,
        in_full=lambda: (
            part
            for entry in _details(task, given, report, 1 << 20)
            if entry.key != "traceback"  # which the error has
            for part in (entry.title, *entry.in_full(), "")
        ),
    )


def failing_line(step: StepView, row: TimelineRow) -> SourceLine | None:
    """Where the row's task failed or else, at a step, one of those that started from it or made it."""
    thread, key = step.located
    if row.task and row.start:
        tasks = [(step.thread.at(row.start), row.task)]
    else:
        tasks = [(step, task) for task in thread.snapshot(key).tasks]
        tasks += [(parent, task) for task in thread.step(key).tasks if (parent := step.parent)]
    reports = (start.report(task) for start, task in sorted(tasks, key=lambda pair: pair[1].outcome != "failed"))
    return next((source_of(report.failure.culprit) for report in reports if report and report.failure), None)


def dropped_key_entries(step: StepView, width: int) -> Iterator[Entry]:
    """Why a step may have changed less than its nodes meant it to."""
    thread, key = step.located
    parent = step.parent
    for task in thread.step(key).tasks if step.thread.recorded else ():
        if parent and (report := parent.report(task)) and report.dropped_keys:
            yield from paragraph(("dropped", task.id), f"{task.label} {_dropped(report)}", "warning", width)


def _dropped(report: "TaskReport") -> str:
    keys = report.dropped_keys
    names = ", ".join(f"'{key[:60]}'" for key in keys[:20]) + (", …" if len(keys) > 20 else "")
    return f"returned {names}, which the state's schema lacks, so LangGraph dropped {'them' if keys[1:] else 'it'}."


def _listed(group: str, start: StepView, tasks: list[Task], width: int, starts_open: bool) -> Iterator[Entry]:
    for task in tasks:
        is_open = task.outcome in ("failed", "interrupted") or (starts_open and len(tasks) <= _MOST_OPEN)
        yield task_entry(
            start, task, width, (group, task.kind, task.name, task.index, task.name == "?" and task.id), is_open
        )


def _details(task: Task, given: Value | None, report: "TaskReport | None", width: int) -> Iterator[Entry]:
    if given is not None:
        yield ValueEntry("given", given, None)
    if report and report.failure:
        yield from failure_entries(report.failure, width, is_past=task.outcome != "failed")
        if report.attempts > 1:
            yield Entry("attempts", (f"That was attempt {report.failed_attempt:,} of {report.attempts:,}.", "dim"))
    elif task.error is not None:
        error = readable_error(task.error)
        said = error if task.outcome == "failed" else f"Failed earlier: {error}"
        owner = Entry("error", "error", value=built(error))
        yield from text_lines(said, width, _ERROR_LINES, owner, "bad" if task.outcome == "failed" else "dim")
    # Only the last question is stored, beside all the answers.
    is_waiting = task.outcome == "interrupted"
    asked = "last question" if len(task.answers) > 1 and not is_waiting else "question"
    for name, values in (
        (asked, task.questions),
        ("answer to an earlier question" if is_waiting else "answer", task.answers),
    ):
        for number, value in enumerate(values, 1):
            yield ValueEntry(
                name if len(values) == 1 else f"{name} {number}", value, None, starts_open=not task.finished
            )
    seen: dict[str, int] = {}
    for row in task.updates:
        seen[row.channel] = seen.get(row.channel, 0) + 1
        name = "returned" if row.channel == RETURN else f"wrote {row.channel}"
        yield ValueEntry(name + (f" ({seen[row.channel]})" if seen[row.channel] > 1 else ""), row.value, None)
    if report and report.dropped_keys:
        yield from paragraph("dropped", f"It {_dropped(report)}", "warning", width)
    targets = [row.value.text_field("node") if row.channel == SENDS else target_of(row.channel) for row in task.rows]
    if routes := list(dict.fromkeys(filter(None, targets))):
        yield Entry("routes", line(("leads to  ", "dim"), (", ".join(routes), "node")))
    if not task.rows:
        yield from paragraph(
            "no rows", "It has written nothing: it is running, was stopped, or has not started.", "dim", width
        )
    if task.name == UNKNOWN_NAME:
        yield from paragraph(
            "no name", "Its name is not in the database: LangGraph records it only when the step ends.", "dim", width
        )
    if task.id:
        yield Entry("id", (f"id  {task.id}", "dim"), value=built(task.id))
