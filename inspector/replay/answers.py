"""The last answer of a task that asked several questions, which its own rows lack.

A saver replaces a task's list of answers while the task still waits, and keeps the old list when it finishes.
"""

from msgspec.structs import replace

from inspector.codec.channels import CONTROL_WRITES, RESUME
from inspector.codec.value import Built, Items, Value
from inspector.history.task import Task
from inspector.history.thread import Thread
from inspector.replay.trail import keys_under, trail_to
from inspector.support.keys import Key


def lacks_its_last_answer(task: Task) -> bool:
    """Each `interrupt` that returned made a write, and so left a gap in the numbers of the other writes."""
    if task.kind == "input" or not task.finished or not task.answers:
        return False
    indexes = [row.index for row in task.rows if row.channel not in CONTROL_WRITES]
    return max(indexes) + 1 - len(indexes) > len(task.answers)


def with_its_last_answer(thread: Thread, key: Key, task: Task) -> Task:
    """As it is, if the file does not have that elsewhere either."""
    if not lacks_its_last_answer(task) or (answer := _last_given(thread, key, task)) is None:
        return task
    stored = next(row for row in task.rows if row.channel == RESUME)
    return replace(task, rows=[*task.rows, replace(stored, value=Built(Items([answer])))])


def _last_given(thread: Thread, key: Key, task: Task) -> Value | None:
    """The outer graph keeps the last answer that named no question. That may be another task's, or an earlier one."""
    outer = trail_to(thread, key)[0]
    # With an update beside it, an answer does not replace the last.
    commands = (each for each in thread.snapshot(outer).tasks if each.kind == "input" and not each.finished)
    given = next((row for command in commands for row in command.rows if row.channel == RESUME), None)
    inner = keys_under(thread, outer)
    later = (each for each in inner if each.checkpoint_id > key.checkpoint_id)
    if given is None or any(each.answers for at in later for each in thread.snapshot(at).tasks):
        return None
    is_older = key == outer and any(row.channel == RESUME and row.serial > given.serial for row in task.rows)
    return None if is_older and given.value.same_bytes(task.answers[-1]) else given.value
