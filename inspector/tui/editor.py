"""The user's editor: for a value, which is a text or else JSON, and for a line of the recorded program."""

import json
import os
import re
import shlex
import subprocess
from contextlib import nullcontext
from itertools import islice
from pathlib import PureWindowsPath
from typing import Any, NamedTuple, Self

import click
from textual.app import App, SuspendNotSupported

from inspector.api.replay import typed_value
from inspector.api.views import Part
from inspector.render.documents import copied_text
from inspector.render.entries import SourceLine
from inspector.support.errors import InspectorError
from inspector.support.typed_text import decoded_text

# How editors are told of a line. The rest take `+LINE FILE`.
_LINE_OPTIONS = {
    **dict.fromkeys(("code", "code-insiders", "codium", "cursor", "windsurf"), ("--goto", "{file}:{line}")),
    **dict.fromkeys(("subl", "zed", "hx"), ("{file}:{line}",)),
    **dict.fromkeys(("pycharm", "charm", "idea", "kate", "mate"), ("--line", "{line}", "{file}")),
    "notepad": ("{file}",),
}
_LAST_LINE = 10_000_000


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
        try:
            suffix = ".txt" if self.is_text else ".json"
            return click.edit(f"{self.text}\n".encode(), _editor(), require_save=False, extension=suffix) or b""
        except (click.ClickException, OSError, ValueError) as error:
            return error


def warning_about(source: SourceLine) -> str | None:
    """Call it from a job, before `open_at`. It raises if there is no such file to open."""
    # Only an absolute path, which no editor takes for an option or a command.
    if not (os.path.isabs(source.file) and os.path.isfile(source.file)):
        raise InspectorError(
            f"{source.file[:300]} is not a file on this machine. The program may have moved, or run elsewhere."
        )
    try:
        with open(source.file, encoding="utf-8", errors="replace") as file:
            now = next(islice(file, _line_of(source) - 1, None), "")
    except OSError as error:
        raise InspectorError(f"{source.file} cannot be read: {error.strerror}.") from None
    return None if source.code in now else f"Line {source.line} is no longer as it was recorded: {source.code}"


def open_at(app: App[Any], source: SourceLine) -> str | None:
    """It says what went wrong, if anything. No shell is used, since the path is stored data."""
    try:
        editor = shlex.split(_editor() or "") or ["notepad" if os.name == "nt" else "vi"]
        options = _LINE_OPTIONS.get(PureWindowsPath(editor[0]).stem.lower(), ("+{line}", "{file}"))
        command = [*editor, *(option.format(file=source.file, line=_line_of(source)) for option in options)]
        with nullcontext() if app.is_headless else app.suspend():
            problem = _run(command)
    except (SuspendNotSupported, ValueError) as error:
        problem = str(error)
    return problem and f"The editor failed: {problem}. Set $EDITOR, or open {source.file} at line {source.line}."


def _run(command: list[str]) -> str | None:
    """Never raises, as `Draft._run_editor` does not."""
    try:
        status = subprocess.run(command, check=False).returncode
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    return f"{command[0]} exited with status {status}" if status else None


def _line_of(source: SourceLine) -> int:
    return min(max(source.line, 1), _LAST_LINE)


def _editor() -> str | None:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or None
    if editor and re.match(r'"?([A-Za-z]:|\\)\\', editor):  # a backslash is read as an escape, even on Windows
        editor = editor.replace("\\", "\\\\")
    return editor
