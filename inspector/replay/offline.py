"""What the user asks of an offline run, and what they are told before a run of either kind."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from inspector.history.thread import Thread
from inspector.replay.course import Course
from inspector.replay.past import PastCalls
from inspector.replay.request import OfflineOptions, Request, parse_json
from inspector.store.protocol import Store
from inspector.support.errors import InspectorError
from inspector.support.keys import Key

OFFLINE_NOTICE = "Models and tools are answered from the past. Any other I/O in a node's own code still happens."
_MOST_NAMES = 20
_NO_PROMPTS = (
    "This file has no prompts to compare, so each reply is reused whatever the model is sent. `lgi run` records them."
)


class OfflineRequest(NamedTuple):
    """As it was typed."""

    is_offline: bool = True
    is_loose: bool = False
    live: Sequence[str] = ()
    # `NAME=JSON`, or those two apart.
    stubs: Sequence[str | tuple[str, str]] = ()
    reuses_answers: bool = False


def parse_offline(typed: OfflineRequest) -> OfflineOptions | None:
    if not typed.is_offline:
        given = dict(zip(("--loose", "--live", "--stub", "--same-answers"), typed[1:], strict=True))
        if flag := next((flag for flag, value in given.items() if value), None):
            raise InspectorError(f"{flag} is for an offline run. Add --offline; without it, every call is live.")
        return None
    live = [name.strip() for names in typed.live for name in names.split(",") if name.strip()]
    stubs: dict[str, list[Any]] = {}
    for stub in typed.stubs:
        name, equals, answer = stub.partition("=") if isinstance(stub, str) else (stub[0], "=", stub[1])
        if not (equals and (name := name.strip()) and name[0] not in "{["):
            raise InspectorError(f"'{name[:60]}' is not a stub. Write NAME=JSON, such as get_order={{\"total\": 5}}.")
        stubs.setdefault(name, []).append(_answer(name, answer))
    if both := stubs.keys() & set(live):
        raise InspectorError(f"'{min(both)}' is both live and stubbed. Choose one.")
    return OfflineOptions(typed.is_loose, live, stubs, typed.reuses_answers)


def _answer(name: str, typed: str) -> Any:
    answer = parse_json(typed, f"The stub for {name}", text_is_fine=True)
    calls = answer.get("tool_calls") if name == "model" and isinstance(answer, dict) else None
    is_sound = isinstance(calls, list) and all(
        isinstance(call, dict) and isinstance(call.get("name"), str) and isinstance(call.get("args", {}), dict)
        for call in calls
    )
    if calls and not is_sound:
        raise InspectorError('A stub\'s tool_calls is a list such as [{"name": "get_order", "args": {"id": 1}}].')
    return answer


def past_calls(store: Store, thread: Thread, trail: list[Key], request: Request) -> PastCalls:
    starts_again = bool(request.edits or request.reruns)
    return PastCalls(thread, store.recording, Course(thread, trail, bool(request.input), starts_again))


def unmade_warnings(names: Sequence[str]) -> list[str]:
    return [f"These calls were made the first time, and not in this run: {_counted(names)}."] if names else []


def offline_warnings(past: PastCalls, options: OfflineOptions) -> list[str]:
    is_answered = "model" not in (*options.live, *options.stubs)
    live = [f"These calls are live: {_counted(options.live)}."] if options.live else []
    return [OFFLINE_NOTICE, *live, *[_NO_PROMPTS] * (is_answered and not past.is_recorded)]


def live_tools(past: PastCalls, options: OfflineOptions | None) -> list[str]:
    """Those that may do again what they did, once for each call."""
    return [name for name in past.tool_names() if options is None or name in options.live]


def live_notice(tools: Sequence[str]) -> str | None:
    return f"These tools ran after this step, and may really run again: {_counted(tools)}." if tools else None


def _counted(names: Sequence[str]) -> str:
    counted = [name if number == 1 else f"{name} ×{number:,}" for name, number in Counter(names).items()]
    return ", ".join(counted[:_MOST_NAMES]) + f" and {len(counted) - _MOST_NAMES:,} more" * (len(counted) > _MOST_NAMES)
