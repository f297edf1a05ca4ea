"""A recorded error: the program's own frames, with the libraries' folded between them."""

import os
from collections.abc import Iterator
from itertools import groupby

from inspector.analysis.calls.failure import Failure, Frame
from inspector.render.entries import INDENT, Entry, SourceLine, text_lines
from inspector.render.text import line
from inspector.support.units import count

_ERROR_LINES = 12
# Of a deep recursion, the last are shown.
_MOST_FRAMES = 30


def source_of(frame: Frame | None) -> SourceLine | None:
    return SourceLine(frame.file, frame.line or 1, frame.code) if frame else None


def failure_entries(failure: Failure, width: int, is_past: bool = False) -> Iterator[Entry]:
    """The error, and then where it was raised, innermost first, so that a short pane shows what matters."""
    whole = failure.traceback or str(failure)
    owner = Entry("error", "error", in_full=lambda: [whole], source=source_of(failure.culprit))
    said = f"Failed earlier: {failure}" if is_past else str(failure)
    yield from text_lines(said, width, _ERROR_LINES, owner, "dim" if is_past else "bad")
    if failure.frames:
        yield Entry(
            "traceback",
            line(("traceback", "key"), ("  innermost first", "dim")),
            children=lambda: _stack(failure.frames[::-1], owner, width - INDENT),
            starts_open=not is_past,
            in_full=owner.in_full,
            source=owner.source,
        )


def _stack(frames: list[Frame], owner: Entry, width: int) -> Iterator[Entry]:
    own = 0
    for number, (is_library, group) in enumerate(groupby(frames, lambda frame: frame.is_library)):
        run = list(group)
        if is_library:
            yield _folded(number, run, f"{count(len(run), 'frame')} in libraries", owner, width)
            continue
        shown = run[: max(_MOST_FRAMES - own, 0)]
        own += len(shown)
        yield from _frames(number, shown, owner, width)
        if rest := run[len(shown) :]:
            yield _folded(number, rest, count(len(rest), "more frame"), owner, width)


def _folded(number: int, frames: list[Frame], label: str, owner: Entry, width: int) -> Entry:
    return Entry(
        number,
        (label, "dim"),
        children=lambda: _frames(number, frames, owner, width - INDENT),
        in_full=owner.in_full,
        source=source_of(frames[0]),
    )


def _frames(number: int, frames: list[Frame], owner: Entry, width: int) -> Iterator[Entry]:
    for place, frame in enumerate(frames):
        after = f":{frame.line or '?'} in {frame.function}"
        where = line((_shortened(frame.file, width - len(after)), "key"), (after, "dim"))
        for part, label in enumerate([where, line("  ", frame.code)] if frame.code else [where]):
            yield Entry((number, place, part), label, in_full=owner.in_full, source=source_of(frame))


def _shortened(path: str, room: int) -> str:
    """It loses folders from the front."""
    while len(path) > room and os.sep in path[2:]:
        path = f"…{path[path.index(os.sep, 2) :]}"
    return path.removeprefix(f"…{os.sep}") if len(path) > room else path
