"""The main screen's top line: the database, what is being done with it, and what the cursor is doing."""

import os
import re

from inspector.api.source import RecordingFacts, Source
from inspector.render.text import line
from inspector.support.units import format_size
from inspector.tui.selection import Selection
from inspector.tui.widgets.bar import Bar

_COMMAND_LENGTH = 40


class MainHeader(Bar):
    def __init__(self, source: Source, selection: Selection) -> None:
        super().__init__("header")
        self._source, self._selection = source, selection
        self._facts = {"command": "", "size": "", "standing": "read-only"}
        self._facts["exactness"] = "sizes are estimates" if source.lacks("exact_sizes") else ""
        self._trouble = ""
        self._is_incomplete, self._alert = False, ""
        self._can_follow = not source.lacks("following")
        selection.observe(self._redraw)

    def on_mount(self) -> None:
        self._redraw()

    def say(self, about: str, fact: str) -> None:
        """It takes the place of what was last said about that."""
        self._facts[about] = fact
        self._redraw()

    def show_size(self, file_bytes: int) -> None:
        self.say("size", format_size(file_bytes) if file_bytes else "")

    def show_recording(self, facts: RecordingFacts) -> None:
        self._is_incomplete = facts.warning is not None
        self.say("command", _shortened(facts.command))

    def show_alert(self, word: str) -> None:
        self._alert = word
        self._redraw()

    def show_trouble(self, trouble: str) -> None:
        """In place of all else, until it is cleared with an empty text."""
        self._trouble = trouble
        self._redraw()

    def _redraw(self) -> None:
        if self._trouble:
            self.show(line(("lgi  ", "strong"), (self._trouble, "bad")))
            return
        # In a replay's copy, the recorded command is not what runs, and would push that fact off a narrow screen.
        shown = self._facts if self._facts["standing"] == "read-only" else {**self._facts, "command": ""}
        facts = "".join(f" · {fact}" for fact in shown.values() if fact)
        mode = ("following" if self._selection.is_following else "") if self._can_follow else "cannot follow a run"
        self.show(
            line(
                ("lgi  ", "strong"),
                (f"{self._alert}  " if self._alert else "incomplete recording  " * self._is_incomplete, "bad"),
                self._source.short_name,
                (facts, "dim"),
            ),
            ("◆ comparing with the mark", "warning") if self._selection.marked else (mode, "dim"),
        )


def _shortened(command: list[str]) -> str:
    """`/env/bin/python /env/bin/pytest -x` is `pytest -x`."""
    words = [os.path.basename(word) or word if os.path.isabs(word) else word for word in command[:_COMMAND_LENGTH]]
    if len(words) > 1 and re.fullmatch(r"python[\d.]*(\.exe)?", words[0]) and not words[1].startswith("-"):
        words = words[1:]
    text = " ".join(" ".join(words).split())
    return text if len(text) <= _COMMAND_LENGTH else f"{text[: _COMMAND_LENGTH - 1]}…"
