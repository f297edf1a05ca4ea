"""What the child process is told of a run: the request, and what the file says of the place that it starts from."""

from inspector.codec.channels import CONTROL_WRITES, FORMAT_WITH_NAMED_EDGES
from inspector.history.lookup import short_name
from inspector.history.thread import Thread
from inspector.inprocess.protocol import Place, Plan, PlannedEdit, SubgraphRun
from inspector.replay.questions import addressed, asked_at
from inspector.replay.request import Request
from inspector.replay.trail import is_stopped, runs_of
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.paths import format_path


def needs_fork(thread: Thread, trail: list[Key], request: Request) -> bool:
    """Otherwise the run is a plain resume of the thread."""
    if request.edits or request.input or request.reroutes or request.reruns:
        return True
    if not is_stopped(thread, trail) or trail[0] != thread.head() or _has_failed_edge(thread, trail[0]):
        return True
    if not request.answers:
        return False
    if asked_at(thread, trail):
        # A later release gives an old checkpoint's tasks new ids, so they have to ask again.
        return thread.outline(trail[0]).format_version < FORMAT_WITH_NAMED_EDGES
    return thread.snapshot(trail[0]).status == "failed"  # perhaps on an answer, which the new one replaces


def _has_failed_edge(thread: Thread, key: Key) -> bool:
    """A task with both results and an error, at any depth. LangGraph would go on as if it led nowhere."""
    for task in thread.snapshot(key).scheduled:
        if task.error_value is not None and any(row.channel not in CONTROL_WRITES for row in task.rows):
            return True
        heads = (thread.key(run.ns, run.checkpoint_ids[-1]) for run in runs_of(thread, key, task))
        if task.error_value is not None and any(_has_failed_edge(thread, head) for head in heads):
            return True
    return False


def plan_of(thread: Thread, trail: list[Key], request: Request) -> Plan:
    asker = request.answer_to
    if request.input and len(trail) > 1:
        raise InspectorError(f"An input goes to the outer graph. Send it from {_how_to_name(thread, trail[0])}.")
    if request.input and request.reroutes:
        raise InspectorError("A new input starts the graph again, so there is no route to choose. Drop one of the two.")
    is_seen = asker is None or (not request.input and addressed(asked_at(thread, trail), asker, trail))
    return Plan(
        thread_id=thread.id,
        trail=[Place(key.ns, key.checkpoint_id) for key in trail],
        outer_steps=[_how_to_name(thread, key) for key in trail[:-1]],
        runs=[
            SubgraphRun(run.ns, run.task_id or run.node, run.checkpoint_ids, Place(ns, start) if start else None)
            for (ns, start), started in thread.runs.items()
            for run in started
        ],
        is_stopped=is_stopped(thread, trail) and not request.reruns,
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
        input=request.input,
        reroutes=request.reroutes,
    )


def _how_to_name(thread: Thread, key: Key) -> str:
    """A step's number finds it only on the newest branch."""
    own_id = "" if thread.branch_end(key) == thread.head(key.ns) else f" (id {key.checkpoint_id[-8:]})"
    graph = f"the subgraph '{short_name(thread, key.ns)}'" if key.ns else "the outer graph"
    return f"{thread.step_name(key)}{own_id} of {graph}"
