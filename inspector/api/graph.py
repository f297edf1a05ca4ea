"""The graph's own code, attached for looking: its shape, and exact answers where the file leaves an inference."""

from collections.abc import Callable

import msgspec

from inspector.api.records import Graph, Shape, Transition
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.history.namespaces import without_ids
from inspector.replay.attachment import Attachment
from inspector.replay.recorded import recorded_run
from inspector.replay.shape import Shape as CodeShape
from inspector.replay.shape import mismatches, route_taken
from inspector.replay.stored_config import for_factory, settings_to_load_with
from inspector.replay.target import find_target, target_for

# Takes each line that the graph prints.
Log = Callable[[str], None]


def check_graph_name(graph: str, python: str | None, source: Source | None) -> None:
    """Refuse a name or an interpreter that cannot be found. None of the user's code runs."""
    find_target(graph, python, source.name if source else ".")


def recorded_graph(step: StepView) -> Graph | None:
    """As a recording holds it. No code is loaded."""
    run = recorded_run(step.thread.database.store, *step.located)
    shapes = run.shapes() if run else {}
    return _record(shapes, step, []) if without_ids(step.key.ns) in shapes else None


def _record(shapes: dict[str, CodeShape], step: StepView, warnings: list[str]) -> Graph:
    route = route_taken(step.thread.history.unattached(), step.key)
    taken = [Transition(*edge, times) for edge, times in route.items()]
    return Graph(msgspec.convert(shapes, dict[str, Shape], from_attributes=True), taken, warnings)


class AttachedGraph:
    """Loads the code in a process of its own. Threads that are opened from now on ask it what they cannot tell."""

    def __init__(self, step: StepView, graph: str | None, python: str | None, log: Log) -> None:
        """Whatever is not named is as it was recorded for that step."""
        database = step.thread.database
        target = target_for(graph, python, database.store, *step.located)
        settings = settings_to_load_with(*step.located, recorded_run(database.store, *step.located))
        target = for_factory(target, settings, database.store, step.thread.id)
        self.name = target.spec
        self._attachment = Attachment(database.store, target, log)
        database.exact_state = self._attachment.exact

    def mismatches(self, step: StepView) -> list[str]:
        """How the code differs from what the thread recorded."""
        return mismatches(self._attachment.shapes, step.thread.history.unattached(), step.key)

    def record(self, step: StepView) -> Graph:
        """With the path that the thread took to a step."""
        return _record(self._attachment.shapes, step, self.mismatches(step))

    def close(self) -> None:
        self._attachment.close()
