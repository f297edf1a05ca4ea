"""Editing a value in $EDITOR: a text as itself, and anything else as JSON."""

import json
import os
import re
from contextlib import nullcontext
from typing import Any, NamedTuple, Self

import click
from textual.app import App, SuspendNotSupported

from inspector.api.replay import typed_value
from inspector.api.views import Part
from inspector.render.documents import copied_text
from inspector.support.errors import InspectorError
from inspector.support.typed_text import decoded_text


class Draft(NamedTuple):
    text: str
    is_text: bool

    @classmethod
    def of_typed(cls, typed: str) -> Self:
        value = typed_value(typed)
        if isinstance(value, str):
            return cls(value, is_text=True)
        return cls(json.dumps(value, indent=2, ensure_ascii=False), is_text=False)

    @classmethod
    def of_stored(cls, part: Part) -> Self:
        return cls(copied_text(part.value), part.value.is_text)

    def edit(self, app: App[Any]) -> str:
        """The value as one line of JSON. This is the one wait on the UI thread, since the editor has the terminal."""
        try:
            with nullcontext() if app.is_headless else app.suspend():
                edited = self._run_editor()
        except SuspendNotSupported as error:
            edited = error
        if isinstance(edited, Exception):
            raise InspectorError(f"The editor failed: {edited}. Set $EDITOR, or type the value.")
        text = decoded_text(edited).removesuffix("\n")
        return json.dumps(text, ensure_ascii=False) if self.is_text else re.sub(r"\n\s*", " ", text)

    def _run_editor(self) -> bytes | Exception:
        """Never raises, since an error inside `suspend` would leave the terminal in the editor's mode."""
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or None
        if editor and re.match(r'"?([A-Za-z]:|\\)\\', editor):  # click reads a backslash as an escape, even on Windows
            editor = editor.replace("\\", "\\\\")
        try:
            suffix = ".txt" if self.is_text else ".json"
            return click.edit(f"{self.text}\n".encode(), editor, require_save=False, extension=suffix) or b""
        except (click.ClickException, OSError, ValueError) as error:
            return error
