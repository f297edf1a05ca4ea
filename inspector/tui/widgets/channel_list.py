"""The size of each channel at the selected step."""

from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from inspector.api.channels import ChannelSize, channel_sizes
from inspector.render.channels import channel_line
from inspector.render.text import line, width_of
from inspector.support.units import format_size
from inspector.tui.jobs import Jobs
from inspector.tui.selection import Reading, Selected
from inspector.tui.widgets.line_list import LineList


class ChannelList(LineList[ChannelSize]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,l,right", "open", "Show it in State", id="open-channel")]
    HINTS: ClassVar = [("j/k", "move"), ("enter", "open"), ("J/K", "step"), ("b", "bookkeeping"), ("tab", "pane")]

    class Opened(Message):
        def __init__(self, channel: str) -> None:
            super().__init__()
            self.channel = channel

    def __init__(self, jobs: Jobs) -> None:
        super().__init__(jobs, "channels")
        self.border_title = "3 Channels"
        self._chosen: str | None = None
        self._longest_name = 0

    def plan(self, selected: Selected) -> Reading:
        step, bookkeeping = selected.step, selected.bookkeeping
        return lambda: partial(self._show, channel_sizes(step, bookkeeping), "None to show at this step.")

    def show_nothing(self, notice: str) -> None:
        self._show([], "")

    def _show(self, channels: list[ChannelSize], notice: str) -> None:
        self.empty_notice = notice
        self._longest_name = max((width_of(line(channel.name).plain) for channel in channels), default=0)
        self.set_items(channels, next((n for n, channel in enumerate(channels) if channel.name == self._chosen), 0))
        stored, rebuilt = (sum(c.size for c in channels if c.inferred == inferred) for inferred in (False, True))
        subtitle = (
            f"{format_size(stored)} + ≈{format_size(rebuilt)} rebuilt"
            if rebuilt
            else format_size(stored)
            if channels
            else ""
        )
        if subtitle != self.border_subtitle:
            self.border_subtitle = subtitle

    def cursor_moved(self) -> None:
        self._chosen = self.current.name if self.current else None

    def draw(self, item: ChannelSize, part: int, width: int) -> Text:
        return channel_line(item, self.items[0].size, self._longest_name, width)

    def action_open(self) -> None:
        if self.current:
            self.post_message(self.Opened(self.current.name))
