"""Standard streams that are closed, or close midway."""

import os
import sys


def stand_in_for_closed_streams() -> None:
    """Python gives None for each, and the next file to be opened would take its number.

    Writing to the stand-in for stdout fails, since output that is asked for must not vanish without a word.
    """
    for name, flags, mode in (("stdin", os.O_RDONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode, errors="replace"))


def discard_unwritten_output() -> None:
    """Or Python complains again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
