"""Getting text to the clipboard, from a terminal that may be remote."""

import os
import shutil
import subprocess
import tempfile
from typing import NamedTuple

from inspector.support.units import format_size

# Terminals drop or truncate a longer OSC 52 sequence.
_MOST_THROUGH_THE_TERMINAL = 70_000
_TOOLS = (
    (None, ["pbcopy"]),
    ("WAYLAND_DISPLAY", ["wl-copy"]),
    ("DISPLAY", ["xclip", "-selection", "clipboard"]),
    ("DISPLAY", ["xsel", "--clipboard", "--input"]),
)


class Copied(NamedTuple):
    # What the terminal should be asked to copy as well.
    for_terminal: str | None
    notice: str


def copy(text: str, what: str) -> Copied:
    """Runs other programs and may write a file, so call it from a job."""
    data = text.encode("utf-8", "replace")
    by_tool = "SSH_CONNECTION" not in os.environ and _copy_with_a_tool(data)
    is_small = len(data) <= _MOST_THROUGH_THE_TERMINAL
    if by_tool or is_small:
        return Copied(text if is_small else None, f"Copied {what} ({format_size(len(data))})")
    with tempfile.NamedTemporaryFile(prefix="lgi-value-", suffix=".txt", delete=False) as file:
        file.write(data)
    return Copied(file.name, f"Too large for the terminal's clipboard. Saved as {file.name}, and copied that path")


def _copy_with_a_tool(data: bytes) -> bool:
    for variable, command in _TOOLS:
        if (variable is None or os.environ.get(variable)) and shutil.which(command[0]):
            try:
                quiet = subprocess.DEVNULL
                subprocess.run(command, input=data, stdout=quiet, stderr=quiet, timeout=5, check=True)
            except (OSError, subprocess.SubprocessError):
                continue
            return True
    return False
