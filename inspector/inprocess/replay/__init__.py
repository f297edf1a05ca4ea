"""The child process that loads the user's graph and runs it."""

import difflib
from collections.abc import Iterable


class Refusal(Exception):
    """Something the user can correct. The message names the cause and the fix."""


class WrongInterpreter(Refusal):
    """A refusal that another interpreter may cure. lgi adds which one to try."""


def suggestion(typed: object, known: Iterable[object]) -> str:
    """A sentence with a leading space, or nothing if no name is near."""
    near = difflib.get_close_matches(str(typed), [str(name) for name in known], n=1)
    return f" Did you mean '{near[0]}'?" if near else ""


def quoted(names: Iterable[str]) -> str:
    shown = [f"'{name}'" for name in names]
    return ", ".join(shown[:10]) + (f" and {len(shown) - 10:,} more" if len(shown) > 10 else "")
