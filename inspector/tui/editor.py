"""Editing a value in $EDITOR: a text as itself, and anything else as JSON."""

import json
import os
import re
import shlex
import subprocess
import tempfile
from contextlib import nullcontext, suppress
from typing import Any, NamedTuple, Self

from textual.app import App, SuspendNotSupported

from inspector.codec.value import Value
from inspector.render.documents import copied_text
from inspector.replay.request import parse_json
from inspector.support.errors import InspectorError
from inspector.support.typed_text import decoded_text


class Draft(NamedTuple):
    """A temporary file, which `edit` removes."""

    path: str
    is_text: bool

    @classmethod
    def of_typed(cls, typed: str) -> Self:
        value = parse_json(typed, "The value", text_is_fine=True)
        if isinstance(value, str):
            return cls._holding(value, is_text=True)
        return cls._holding(json.dumps(value, indent=2, ensure_ascii=False), is_text=False)

    @classmethod
    def of_stored(cls, value: Value) -> Self:
        return cls._holding(copied_text(value), value.is_text)

    @classmethod
    def _holding(cls, text: str, is_text: bool) -> Self:
        suffix = ".txt" if is_text else ".json"
        with tempfile.NamedTemporaryFile(
            "w", encoding="utf-8", prefix="lgi-edit-", suffix=suffix, delete=False
        ) as file:
            file.write(text + "\n")
        return cls(file.name, is_text)

    def edit(self, app: App[Any]) -> str:
        """The value as one line of JSON. This is the one wait on the UI thread, since the editor has the terminal."""
        try:
            command = [*shlex.split(os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"), self.path]
            with nullcontext() if app.is_headless else app.suspend():
                failure = _run(command)
            with open(self.path, "rb") as file:
                text = decoded_text(file.read()).removesuffix("\n")
        except (OSError, ValueError, SuspendNotSupported) as error:
            failure = str(error)
        finally:
            with suppress(OSError):
                os.remove(self.path)
        if failure:
            raise InspectorError(f"The editor failed: {failure}. Set $EDITOR, or type the value.")
        return json.dumps(text, ensure_ascii=False) if self.is_text else re.sub(r"\n\s*", " ", text)


def _run(command: list[str]) -> str | None:
    """Never raises, since an error inside `suspend` would leave the terminal in the editor's mode."""
    try:
        status = subprocess.call(command)
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    return f"it exited with status {status}" if status else None
