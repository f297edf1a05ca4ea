"""The command palette, without two ways in which quick keys crash Textual's."""

from contextlib import suppress

from textual.await_complete import AwaitComplete
from textual.command import CommandPalette


class Palette(CommandPalette):
    def dismiss(self, result: None = None) -> AwaitComplete:
        """It closes whichever screen is on top, so a second Enter would close the one below."""
        return super().dismiss(result) if self.app.screen is self else AwaitComplete()

    def _action_command_list(self, action: str) -> None:
        with suppress(KeyError):  # a page key, while the list has no lines
            super()._action_command_list(action)
