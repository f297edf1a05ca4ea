"""The tabs that show one step by itself."""

from inspector.render.details import metadata_entries, state_entries
from inspector.render.tasks import task_entries
from inspector.render.transcript import transcript_entries
from inspector.tui.tabs.tab import Tab, of_width

STATE = Tab("State", of_width(lambda selected, width: state_entries(selected.step, width, selected.bookkeeping)))
MESSAGES = Tab(
    "Messages",
    of_width(lambda selected, width: transcript_entries(selected.step, width)),
    opens_at_its_end=True,
    short_name="Msgs",
)
TASKS = Tab("Tasks", of_width(lambda selected, width: task_entries(selected.step, width)))
METADATA = Tab("Metadata", of_width(lambda selected, _: metadata_entries(selected.step)), short_name="Meta")
