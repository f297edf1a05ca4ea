"""The tabs that show one step by itself."""

from inspector.render.details import metadata_entries, state_entries
from inspector.render.tasks import task_entries
from inspector.render.transcript import transcript_entries
from inspector.tui.tabs.tab import Tab

STATE = Tab("State", lambda selected, width: state_entries(selected.step, width, selected.bookkeeping))
MESSAGES = Tab("Messages", lambda selected, width: transcript_entries(selected.step, width), opens_at_its_end=True)
TASKS = Tab("Tasks", lambda selected, width: task_entries(selected.step, width))
METADATA = Tab("Metadata", lambda selected, _: metadata_entries(selected.step))
