"""Lines on stdout: coloured and cut to the width on a terminal, and plain in a pipe."""

import os
import shutil
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.color import ColorSystem
from rich.style import Style
from rich.text import Text

from inspector.render.text import ROLES, Part, between, fit, line, plain, segments, width_of, wrap

if TYPE_CHECKING:
    from inspector.render.entries import Entry

_PIPE_WIDTH = 120


class Printer:
    def __init__(self) -> None:
        self.is_terminal = sys.stdout.isatty()
        self.width = max(shutil.get_terminal_size().columns, 40) if self.is_terminal else _PIPE_WIDTH
        self.has_cut = False
        coloured = self.is_terminal and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self._palette = {role: Style.parse(style) for role, style in ROLES.items()} if coloured else None
        if hasattr(sys.stdout, "reconfigure"):
            sys.stdout.reconfigure(errors="replace")

    def print(self, *parts: Part, cut: bool = True) -> None:
        if not self.is_terminal:  # nothing to colour or cut, and a long list is much quicker without Text
            sys.stdout.write("".join(map(plain, parts)).rstrip(" ") + "\n")
            return
        text = parts[0] if len(parts) == 1 and isinstance(parts[0], Text) else line(*parts)
        if cut and width_of(text.plain) > self.width:
            text = fit(text, self.width)
        if self._palette is None:
            shown = text.plain
        else:
            shown = "".join(
                style.render(piece, color_system=ColorSystem.STANDARD) if style else piece
                for piece, style, _ in segments(text, self._palette)
            )
        sys.stdout.write(shown.rstrip(" ") + "\n")

    def paragraph(self, text: str, indent: int = 0, role: str = "") -> None:
        """Wrapped on a terminal, and one line in a pipe, where it may be searched."""
        for part in wrap(text, self.width - indent) if self.is_terminal else [text]:
            self.print(" " * indent, (part, role))

    def entries(self, entries: "Iterable[Entry]") -> None:
        from inspector.render.entries import flatten

        for row in flatten(entries, {}):
            text = between(row.label, row.entry.note, self.width)
            self.has_cut |= "…" in text.plain or (row.entry.can_open and not row.is_open)
            self.print(text)

    @property
    def entry_width(self) -> int:
        return self.width - 2
