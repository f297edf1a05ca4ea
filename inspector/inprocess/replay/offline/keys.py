"""Made-up API keys, since a client refuses to be built without one, even if it will never be used.

The program's own check, such as `if os.getenv("ANTHROPIC_API_KEY")`, may choose its model, so it is told the truth.
"""

from __future__ import annotations

import getpass
import os
import re
import sys
from typing import Any

from ...recording.endings import is_library

_STAND_IN = "offline-stand-in"
_NAME = re.compile(r"(?!LANG(?:SMITH|CHAIN|GRAPH)_).*_API_(?:KEY|TOKEN)")
_LOOKUPS = ("get", "getenv", "__contains__")
# The keys that the program's own code asked for, and did not get.
_missed: set[str] = set()


def stand_in_for_keys() -> None:
    kind: Any = type(os.environ)
    original = kind.__getitem__

    def __getitem__(environment: Any, name: Any) -> Any:
        try:
            return original(environment, name)
        except KeyError:
            if not isinstance(name, str) or not _NAME.fullmatch(name):
                raise
            asker = sys._getframe(1)
            is_a_check = asker.f_code.co_name in _LOOKUPS
            while asker.f_back and asker.f_code.co_name in (*_LOOKUPS, "setdefault", "pop"):
                is_a_check, asker = True, asker.f_back
            file = asker.f_code.co_filename
            if "dotenv" in file:  # it is about to set the real one
                raise
            if is_a_check and not is_library(file):
                _missed.add(name)
                raise
            return _STAND_IN

    def ask_for_key(*args: Any, **kwargs: Any) -> str:
        """A tutorial asks for the key that it did not find."""
        return _STAND_IN if _missed else ask(*args, **kwargs)

    ask = getpass.getpass
    kind.__getitem__, getpass.getpass = __getitem__, ask_for_key


def supply_missed_keys() -> bool:
    """After the code failed to load. Whether there are any, so that it is worth loading again."""
    missed = dict.fromkeys(_missed, _STAND_IN)
    _missed.clear()
    os.environ.update(missed)
    return bool(missed)
