"""How a past call ended, if it gave no reply."""

from __future__ import annotations

import asyncio

from ...past import PastCall
from .errors import error_from
from .run import OfflineRun, Request

_LONGEST_WAIT = 30


def past_error(run: OfflineRun, call: PastCall) -> Exception | None:
    return error_from(run.requests.stored(call.error) or {}) if call.outcome == "failed" else None


def stop_unless_ended(run: OfflineRun, request: Request, call: PastCall) -> None:
    if call.outcome != "done":
        run.stop(request, "did not finish the first time, so it has no result to reuse.")
    if call.response is None:
        run.stop(request, "has a stored result that cannot be read.")


async def outlast(call: PastCall | None) -> None:
    """A call that was cancelled waits for whatever cancelled it: a timeout, or the failure of a task beside it."""
    was_cancelled = call and call.outcome == "cancelled"
    await asyncio.sleep(min((call and call.seconds) or 0, _LONGEST_WAIT) + 1 if was_cancelled else 0)
