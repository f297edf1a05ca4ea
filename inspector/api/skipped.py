"""What an answer had to pass over, since it cannot be read."""

from inspector.api.views import StepView, ThreadView
from inspector.history.unreadable import Skipped, UnreadableRow, unreadable_rows
from inspector.store.recorded import skipped_warning
from inspector.support.keys import Key
from inspector.support.paths import Path


def skipped_in(thread: ThreadView) -> list[str]:
    """In every branch and subgraph."""
    recording = thread.database.store.recording
    recorded = skipped_warning(recording.rows(thread.id).skipped if recording else 0)
    return [*Skipped().add(unreadable_rows(thread.history)).sentences(), *recorded]


def skipped_comparing(*ends: StepView) -> list[str]:
    """On the branches that end at these steps."""
    rows: dict[UnreadableRow, None] = {}
    for end in ends:
        rows.update(dict.fromkeys(unreadable_rows(end.thread.history, _branch(end))))
    return Skipped().add(rows).sentences()


def skipped_following(end: StepView, path: Path, to_the_end: bool = False) -> list[str]:
    """Of a field's channel, on the branch to a step and in the subgraphs that ran from it."""
    thread, key = end.located
    keys = _branch(end.thread.at(thread.branch_end(key)) if to_the_end else end)
    for start in keys:  # which grows as subgraphs are found
        runs = thread.runs.get((start.ns, start.checkpoint_id), ())
        keys.extend(thread.key(run.ns, id_) for run in runs for id_ in run.checkpoint_ids)
    return Skipped().add(row for row in unreadable_rows(thread, keys) if row.channel in (None, *path[:1])).sentences()


def _branch(end: StepView) -> list[Key]:
    thread, key = end.located
    return [thread.key(key.ns, id_) for id_ in thread.trees[key.ns].branch_to(key.checkpoint_id)]
