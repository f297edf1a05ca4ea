"""What a thread lacks for a run to go on from it, when its rows were rebuilt from what a server reports."""

from collections.abc import Iterator

from inspector.codec.channels import END, NOT_GIVEN, START
from inspector.codec.sends import argument_of
from inspector.history.outline import sends_of
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key

FROM_JSON = (
    "The thread is rebuilt from the server's JSON. Messages and documents are objects again, but any other object is "
    "now a dict or a text."
)


def is_functional(thread: Thread, key: Key) -> bool:
    outline = thread.outline(key)
    return END in outline.sizes or any(START in seen and node != START for node, seen in outline.versions_seen.items())


def lacking_input(thread: Thread, key: Key) -> str | None:
    """What the tasks that are due would need and the server does not give, as the end of a sentence."""
    if is_functional(thread, key):
        return "an entrypoint's input, its `previous` or its tasks' results"
    checkpoint = thread.checkpoint(key)
    if (given := checkpoint.body.channels.get(START)) and given.text_start(100) == NOT_GIVEN:
        return "an input that was never applied"
    sends = [(send.text_field("node") or "?", argument_of(send)) for send in sends_of(checkpoint)]
    nodes = sorted({node for node, argument in sends if argument and argument.text_start(100) == NOT_GIVEN})
    return f"what the Sends to {listing(nodes)} carried" if nodes else None


def stopped_at(thread: Thread, key: Key) -> Iterator[Key]:
    """A last checkpoint, and the last of each subgraph that ran from it."""
    yield key
    for run in thread.runs.get((key.ns, key.checkpoint_id), ()):
        yield from stopped_at(thread, thread.key(run.ns, run.checkpoint_ids[-1]))


def repeated_tasks(thread: Thread, key: Key) -> list[str]:
    """Says so if a resume from a last checkpoint runs finished tasks again."""
    tasks = (task for each in stopped_at(thread, key) for task in thread.snapshot(each).scheduled)
    finished = [task.label for task in tasks if task.outcome == "done"]
    why = "since the server does not say where a task led"
    return [f"{listing(finished)} had finished, and will run again, {why}."] if finished else []


def copy_warnings(thread: Thread) -> list[str]:
    """For a `.sqlite` export, which is made without the graph's code."""
    head = thread.head()
    lacking = next(filter(None, (lacking_input(thread, key) for key in stopped_at(thread, head))), None)
    if lacking:
        return [FROM_JSON, f"The file can be read but not resumed, since the server does not give {lacking}."]
    waiting = "A join or a deferred node that was waiting is not in the file."
    return [f"{FROM_JSON} {waiting}", *(f"On a resume, {text}" for text in repeated_tasks(thread, head))]
