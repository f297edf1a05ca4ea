"""How to add a package to the interpreter that is running."""

import importlib.util
import shlex
import shutil
import sys


def install_command(requirement: str) -> str:
    python, wanted = shlex.quote(sys.executable), shlex.quote(requirement)
    if importlib.util.find_spec("pip"):
        return f"{python} -m pip install {wanted}"
    if shutil.which("uv"):
        return f"uv pip install --python {python} {wanted}"
    return f"pip --python {python} install {wanted}"
