"""The Calls tab: the step's model and tool calls, with those of its subgraphs."""

from inspector.render.entries import Entry
from inspector.tui.selection import Selected
from inspector.tui.tabs.tab import Tab


def _entries(selected: Selected, width: int) -> list[Entry]:
    from inspector.render.calls import step_call_entries  # which the first frame does not need

    return step_call_entries(selected.step, width)


CALLS = Tab(
    "Calls",
    _entries,
    has_fields=False,
    hints=(
        ("enter", "read all"),
        ("y", "copy request"),
        ("h/l", "fold"),
        ("J/K", "step"),
        ("[/]", "tab"),
        ("+", "zoom"),
    ),
)
