"""Rows whose bytes are not what was written: in any checkpoint or write, in a recording's tables, or in the file."""

from collections import Counter
from collections.abc import Iterator

from inspector.analysis.doctor.clues import Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Rule
from inspector.analysis.finding import Finding
from inspector.codec.channels import is_bookkeeping
from inspector.history.unreadable import UnreadableRow, counted
from inspector.store.protocol import Store
from inspector.store.recorded import skipped_warning
from inspector.support.paths import format_path

_COPY_AGAIN = (
    "If it is a copy, make it again with sqlite3's .backup, or with its -wal while the application is stopped. If it "
    "is all that there is, `lgi compact` or `lgi export` writes what is left to a sound file."
)


class Damaged(Rule):
    name = "damaged"
    severity = "error"
    fix = "Restore the rows from a backup, or go on from a sound step by giving invoke its checkpoint_id."
    shown_by = "show"

    def screen(self, clues: Clues) -> bool:
        return clues.may_have_unreadable_rows or clues.damaged_recorded_rows > 0

    def check(self, context: RuleContext) -> Iterator[Finding]:
        for message in skipped_warning(context.clues.damaged_recorded_rows):
            fix = "The other rows still open. Record the program again for a whole account."
            yield self.finding(context, context.thread.head(), message, fix=fix, severity="warning", shown_by="calls")
        rows = [row for row in context.unreadable_rows if row.obstacle.kind == "damaged"]
        if rows:
            yield self._of_rows(context, rows)
        reported = {row.channel for row in rows}
        for channel, (key, path, reason) in context.clues.damaged_parts.items():
            if channel not in reported and key in context.thread and channel not in context.thread.state(key).inferred:
                message = (
                    f"At {context.at(key)}, {context.say(format_path(path))} cannot be read: {context.say(reason)}. "
                    "The rest of that checkpoint is sound."
                )
                yield self.finding(context, key, message, path)

    def check_database(self, store: Store) -> Iterator[Finding]:
        if store.truncation:
            yield Finding(self.name, self.severity, store.truncation, _COPY_AGAIN)

    def _of_rows(self, context: RuleContext, rows: list[UnreadableRow]) -> Finding:
        thread, first = context.thread, rows[0]
        message = f"{_subject(context, first)} cannot be read: {context.say(first.obstacle.reason)}."
        if len(rows) > 1:
            others = counted(Counter(row.what for row in rows[1:]))
            message += f" Nor can {others} after it, the last at {context.at(rows[-1].key)}."
        if context.is_truncated:
            message += " The file is truncated, which is the likely cause."
        elif any(row.key == thread.head() for row in rows):
            message += " LangGraph cannot load the last step, so the thread cannot go on from it."
        else:
            message += " get_state_history raises when it gets there."
        path = (first.channel,) if first.channel and not is_bookkeeping(first.channel) else ()
        return self.finding(context, first.key, message, path, shown_by="history" if first.task_id else None)


def _subject(context: RuleContext, row: UnreadableRow) -> str:
    at, channel = context.at(row.key), context.say(row.channel or "")
    if row.what == "write row":
        task = next((task for task in context.thread.snapshot(row.key).tasks if task.id == row.task_id), None)
        writer = f"'{task.label}'" if task and task.name != "?" else "a task"
        return f"What {writer} wrote to '{channel}' after {at}"
    if row.what == "channel value":
        return f"The value of '{channel}' at {at}"
    if row.what == "metadata record":
        return f"The metadata of {at}"
    return f"The row of {at}"
