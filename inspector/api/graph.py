"""The graph's own code, attached for looking: its shape, and exact answers where the file leaves an inference."""

from collections.abc import Callable
from contextlib import closing

from inspector.api.flowchart import GraphView, as_records, graph_view
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.replay.attachment import Attachment
from inspector.replay.recorded import recorded_run
from inspector.replay.shape import mismatches
from inspector.replay.stored_config import for_factory, settings_to_load_with
from inspector.replay.target import UnnamedGraph, find_target, target_for

# Takes each line that the graph prints.
Log = Callable[[str], None]


def check_graph_name(graph: str, python: str | None, source: Source | None) -> None:
    """Refuse a name or an interpreter that cannot be found. None of the user's code runs."""
    find_target(graph, python, source.name if source else ".")


def graph_to_draw(step: StepView, is_named: bool, attach: "Callable[[], AttachedGraph]") -> GraphView:
    """Code is loaded if the user named it or, for a run that was not recorded, if a langgraph.json does."""
    if not is_named and (view := graph_view(step)).origin == "recording":
        return view
    try:
        with closing(attach()) as code:
            return code.view(step)
    except UnnamedGraph:
        if is_named:
            raise
        return view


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
        self.shapes = as_records(self._attachment.shapes)
        database.exact_state = self._attachment.exact

    def mismatches(self, step: StepView) -> list[str]:
        """How the code differs from what the thread recorded."""
        return mismatches(self._attachment.shapes, step.thread.history.unattached(), step.key)

    def view(self, step: StepView) -> GraphView:
        """With the path that the thread took to a step."""
        return graph_view(step, self.shapes, self.mismatches(step))

    def close(self) -> None:
        self._attachment.close()
