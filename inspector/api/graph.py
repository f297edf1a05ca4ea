"""The graph's own code, attached for looking: its shape, and exact answers where the file leaves an inference."""

from collections.abc import Callable

import msgspec

from inspector.api.records import Graph, Shape, Transition
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.replay.attachment import Attachment
from inspector.replay.shape import mismatches, route_taken
from inspector.replay.target import find_target

# Takes each line that the graph prints.
Log = Callable[[str], None]


def check_graph_name(graph: str, python: str | None, source: Source | None) -> None:
    """Refuse a name or an interpreter that cannot be found. None of the user's code runs."""
    find_target(graph, python, source.name if source else ".")


class AttachedGraph:
    """Loads the code in a process of its own. Threads that are opened from now on ask it what they cannot tell."""

    def __init__(self, source: Source, graph: str | None, python: str | None, log: Log) -> None:
        target = find_target(graph, python, source.name)
        self.name = target.spec
        self._attachment = Attachment(source.database.store, target, log)
        source.database.exact_state = self._attachment.exact

    def mismatches(self, step: StepView) -> list[str]:
        """How the code differs from what the thread recorded."""
        return mismatches(self._attachment.shapes, step.thread.history.unattached(), step.key)

    def record(self, step: StepView) -> Graph:
        """With the path that the thread took to a step."""
        shapes = msgspec.convert(self._attachment.shapes, dict[str, Shape], from_attributes=True)
        route = route_taken(step.thread.history.unattached(), step.key)
        return Graph(shapes, [Transition(*edge, times) for edge, times in route.items()], self.mismatches(step))

    def close(self) -> None:
        self._attachment.close()
