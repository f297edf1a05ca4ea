"""The tabs that show one step by itself."""

from inspector.render.details import metadata_entries, state_entries
from inspector.render.tasks import task_entries
from inspector.render.transcript import transcript_entries
from inspector.tui.tabs.tab import Tab, captioned

STATE = Tab("State", captioned(lambda selected, room: state_entries(selected.step, room.width, selected.bookkeeping)))
MESSAGES = Tab(
    "Messages",
    captioned(lambda selected, room: transcript_entries(selected.step, room.width, not room.is_plain, room.height)),
    opens_at_its_end=True,
    views=("Markdown", "raw text"),
    short_name="Msgs",
)
TASKS = Tab("Tasks", captioned(lambda selected, room: task_entries(selected.step, room.width)))
METADATA = Tab("Metadata", captioned(lambda selected, _: metadata_entries(selected.step)), short_name="Meta")
