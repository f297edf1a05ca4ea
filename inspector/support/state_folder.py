"""Where lgi keeps what belongs to the user, and not to a project."""

import os


def state_folder() -> str:
    named = os.environ.get("XDG_STATE_HOME", "")
    # A relative one would be inside whatever project is open.
    return os.path.join(named if os.path.isabs(named) else os.path.expanduser("~/.local/state"), "lgi")
