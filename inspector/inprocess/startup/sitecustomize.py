"""`lgi run` puts this folder first on PYTHONPATH, so every Python that the command starts runs this file.

That may be any Python, however old, and most never import LangGraph. So this is plain, and does next to nothing.
"""

import os
import sys


def _wait_for_langgraph(package):  # type: ignore[no-untyped-def]
    from importlib.machinery import SourceFileLoader

    # By its path, since importing its package would cost more than all the rest.
    loader = SourceFileLoader("_lgi_waiting", os.path.join(package, "recording", "waiting.py"))
    waiting = {"__name__": loader.name}  # type: dict[str, object]
    exec(loader.get_code(loader.name), waiting)  # type: ignore[arg-type]
    waiting["record_from_startup"](package, os.environ["LGI_RECORDING"])  # type: ignore[operator]


def _start():  # type: ignore[no-untyped-def]
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    if os.environ.get("LGI_RECORDING") and sys.version_info[:2] >= (3, 6):
        _wait_for_langgraph(os.path.dirname(here))  # type: ignore[no-untyped-call]
    # The one that this file hides takes its place. If there is none, `site` passes over the ImportError.
    this = sys.modules.pop("sitecustomize")  # noqa: F841 (Python 2 empties a module that nothing holds)
    __import__("sitecustomize")


if __name__ == "sitecustomize":
    _start()  # type: ignore[no-untyped-call]
