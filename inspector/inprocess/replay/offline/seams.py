"""Putting the stand-ins in place, before any of the user's code is loaded."""

from __future__ import annotations

import os
from collections.abc import Sequence

from .. import Refusal
from .keys import stand_in_for_keys


def go_offline(live: Sequence[str]) -> None:
    """For the rest of this process. Until a run is prepared, a call that is not in `live` is refused."""
    # A trace is a request too.
    os.environ.update(dict.fromkeys(("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"), "false"))
    if "model" not in live:
        stand_in_for_keys()
    try:
        from ...recording.patches import Patches
        from . import models, tasks, tools
        from .run import OfflineRun

        OfflineRun.start_loading(live)
        for seam in (models, tools, tasks):
            seam.install(Patches())
    except (ImportError, AttributeError) as error:
        raise Refusal(
            f"This release of LangGraph or LangChain lacks what an offline run needs ({error}). Upgrade lgi, or leave "
            "out --offline."
        ) from None
