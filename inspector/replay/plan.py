"""What the child process is told of a run: the request, and what the file says of the place that it starts from."""

from inspector.codec.channels import FORMAT_WITH_NAMED_EDGES
from inspector.history.lookup import short_name
from inspector.history.thread import Thread
from inspector.inprocess.protocol import Place, Plan, PlannedEdit, SubgraphRun
from inspector.replay.questions import addressed, asked_at
from inspector.replay.request import Request
from inspector.replay.trail import is_stopped
from inspector.support.keys import Key
from inspector.support.paths import format_path


def needs_fork(thread: Thread, trail: list[Key], request: Request) -> bool:
    """Otherwise the run is a plain resume of the thread."""
    if request.edits or not is_stopped(thread, trail) or trail[0] != thread.head():
        return True
    if not request.answers:
        return False
    if asked_at(thread, trail):
        # A later release gives an old checkpoint's tasks new ids, so they have to ask again.
        return thread.outline(trail[0]).format_version < FORMAT_WITH_NAMED_EDGES
    return thread.snapshot(trail[0]).status == "failed"  # perhaps on an answer, which the new one replaces


def plan_of(thread: Thread, trail: list[Key], request: Request) -> Plan:
    asker = request.answer_to
    is_seen = asker is None or addressed(asked_at(thread, trail), asker, trail)
    return Plan(
        thread_id=thread.id,
        trail=[Place(key.ns, key.checkpoint_id) for key in trail],
        outer_steps=[_how_to_name(thread, key) for key in trail[:-1]],
        runs=[
            SubgraphRun(run.ns, run.task_id or run.node, run.checkpoint_ids, Place(ns, start) if start else None)
            for (ns, start), started in thread.runs.items()
            for run in started
        ],
        is_stopped=is_stopped(thread, trail),
        forks=needs_fork(thread, trail, request),
        edits=[
            PlannedEdit(str(path[0]), path[1:], value, through_reducer, format_path(path))
            for path, value, through_reducer in request.edits
        ],
        has_answers=bool(request.answers),
        unseen_asker=None if is_seen else asker,
        steps=request.steps,
        until_node=request.until_node,
        until_change=request.until_change,
        context=request.context,
        config=dict(request.config or {}),
        secret_keys=request.secret_keys,
        is_async=request.is_async,
    )


def _how_to_name(thread: Thread, key: Key) -> str:
    """A step's number finds it only on the newest branch."""
    own_id = "" if thread.branch_end(key) == thread.head(key.ns) else f" (id {key.checkpoint_id[-8:]})"
    graph = f"the subgraph '{short_name(thread, key.ns)}'" if key.ns else "the outer graph"
    return f"{thread.step_name(key)}{own_id} of {graph}"
