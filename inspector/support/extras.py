"""What to say when an optional dependency is missing."""

import os
import sys

from inspector.support.shell import shell_line


def how_to_install(extra: str, requirement: str) -> str:
    """The first command is for the environment that lgi runs in, from any folder."""
    return f"Run: {shell_line(_installing(requirement))} (or, in lgi's clone, pip install '.[{extra}]')."


def _installing(requirement: str) -> list[str]:
    if os.path.isfile(os.path.join(sys.prefix, "pipx_metadata.json")):
        return ["pipx", "inject", "langgraph-inspector", requirement]
    if not any(os.path.isdir(os.path.join(folder, "pip")) for folder in sys.path):  # uv installs none
        return ["uv", "pip", "install", "--python", sys.executable, requirement]
    return [sys.executable, "-m", "pip", "install", requirement]
