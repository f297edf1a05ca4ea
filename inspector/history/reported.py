"""What a thread lacks for a run to go on from it, when its rows were rebuilt from what a server reports."""

from collections.abc import Iterator

from inspector.codec.channels import END, INTERRUPT, NOT_GIVEN, START
from inspector.codec.sends import argument_of
from inspector.history.outline import sends_of
from inspector.history.thread import Thread
from inspector.support.errors import listing
from inspector.support.keys import Key
from inspector.support.units import count

FROM_JSON = (
    "The thread is rebuilt from the server's JSON. Messages and documents are objects again, but any other object is "
    "now a dict or a text."
)
_WAITING = "A join or a deferred node that was waiting is not in the file."


def is_functional(thread: Thread, key: Key) -> bool:
    outline = thread.outline(key)
    takers = {node for node, seen in outline.versions_seen.items() if START in seen}
    return END in outline.sizes or bool(takers - {START, INTERRUPT})  # a resume is noted as having seen every channel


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
    if lacking := _lacking_at_head(thread):
        return [FROM_JSON, f"The file can be read but not resumed, since the server does not give {lacking}."]
    return [f"{FROM_JSON} {_WAITING}", *(f"On a resume, {text}" for text in repeated_tasks(thread, thread.head()))]


class CopyLimits:
    """The same, for many threads."""

    def __init__(self) -> None:
        self._stuck: dict[str, str] = {}
        self._repeating: list[str] = []

    def add(self, thread: Thread) -> None:
        if lacking := _lacking_at_head(thread):
            self._stuck[thread.id] = lacking
        elif repeated_tasks(thread, thread.head()):
            self._repeating.append(thread.id)

    def warnings(self) -> list[str]:
        found = [f"{FROM_JSON.replace('The thread', 'Each thread')} {_WAITING}"]
        for thread_id, lacking in list(self._stuck.items())[:1]:
            found.append(
                f"{count(len(self._stuck), 'thread')} can be read but not resumed: {listing(list(self._stuck))}. "
                f"Of '{thread_id}', the server does not give {lacking}."
            )
        if self._repeating:
            found.append(f"On a resume of {listing(self._repeating)}, tasks that had finished will run again.")
        return found


def _lacking_at_head(thread: Thread) -> str | None:
    return next(filter(None, (lacking_input(thread, key) for key in stopped_at(thread, thread.head()))), None)
