"""What there is to replay with, from the file alone: the graphs on offer, a value to edit, the questions asked."""

import json
from typing import NamedTuple

from inspector.api.views import StepView
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.replay.offline import past_calls
from inspector.replay.project import nearby_project
from inspector.replay.questions import Question, addressed, asked_at
from inspector.replay.request import Request
from inspector.replay.target import served_graph
from inspector.replay.trail import is_stopped, trail_to
from inspector.support.paths import Path


def offered_graphs(step: StepView) -> list[str]:
    """The names in a nearby langgraph.json. If a server ran one of them, that is first."""
    store = step.thread.database.store
    project, served = nearby_project(store.name), served_graph(store, *step.located)
    return sorted(project.graphs, key=lambda name: name != served) if project else []


def can_go_offline(step: StepView) -> bool:
    """Whether there is a past to answer from. Where the thread stopped, a call that failed would only fail again."""
    thread, trail = step.thread.history, trail_to(*step.located)
    past = past_calls(step.thread.database.store, thread, trail, Request())
    outcomes = past.outcomes()
    return outcomes == {"done"} if is_stopped(thread, trail) else bool(outcomes) or past.is_recorded


class Editable(NamedTuple):
    path: Path
    value: Value

    def as_json(self) -> str:
        return json.dumps(to_plain(self.value), ensure_ascii=False)


def editable(step: StepView, path: Path) -> Editable:
    value = step.part(path).value
    if {"name", "args", "id"} <= value.fields.keys():  # of a tool call, it is the arguments that one changes
        return Editable((*path, "args"), value.fields["args"])
    return Editable(path, value)


def questions_at(step: StepView, to: str | None) -> list[Question]:
    """The first is the one that an answer would go to."""
    trail = trail_to(*step.located)
    return addressed(asked_at(step.thread.history, trail), to, trail)
