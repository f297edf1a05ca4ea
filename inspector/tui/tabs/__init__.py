"""The tabs of the detail pane, from left to right."""

from inspector.tui.tabs.calls import CALLS
from inspector.tui.tabs.diff import DIFF
from inspector.tui.tabs.graph import GRAPH
from inspector.tui.tabs.step import MESSAGES, METADATA, STATE, TASKS
from inspector.tui.tabs.time import TIME

TABS = {tab.name: tab for tab in (DIFF, STATE, MESSAGES, CALLS, GRAPH, TIME, TASKS, METADATA)}
