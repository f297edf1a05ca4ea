"""Faults in a list of messages: calls without results, results without calls, and loops."""

from collections.abc import Collection, Iterator
from typing import Literal, NamedTuple

from inspector.codec.briefs import Brief, Call

LOOP = 3


class Fault(NamedTuple):
    kind: Literal["unanswered", "uncalled", "loop"]
    # The message at which it shows.
    position: int
    call: Call
    times: int = 0


def conversation_faults(messages: list[Brief], run_starts: Collection[int], is_final: bool) -> Iterator[Fault]:
    """`run_starts` holds the list's length at each input. A list that is not final is about to be edited or trimmed."""
    waiting: dict[str, tuple[int, Call]] = {}
    passed_over: list[tuple[int, Call]] = []
    called: set[str] = set()
    streaks: list[tuple[Call, int, int]] = []
    for position, message in enumerate(messages):
        if streaks and (message.role == "human" or position in run_starts):
            yield from _loops(streaks)
            streaks = []
        if message.role == "tool":
            if message.answers in called:
                waiting.pop(message.answers or "", None)
            elif is_final and message.answers:
                yield Fault("uncalled", position, Call("", None, message.answers))
            continue
        if waiting:
            passed_over += waiting.values()
            waiting = {}
        if message.role == "ai" and passed_over:  # a model has now been shown the gap
            yield from (Fault("unanswered", *entry) for entry in passed_over)
            passed_over = []
        if message.calls:
            waiting = {call.id: (position, call) for call in message.calls if call.id}
            called.update(waiting)
            ended, streaks = _continued(streaks, message.calls, position)
            yield from _loops(ended)
    if streaks:
        yield from _loops(streaks)
    if is_final and passed_over:
        yield from (Fault("unanswered", *entry) for entry in passed_over)


def _continued(
    streaks: list[tuple[Call, int, int]], calls: list[Call], position: int
) -> tuple[list[tuple[Call, int, int]], list[tuple[Call, int, int]]]:
    """The streaks that end here and those that go on, each as its first call, its length and where it became a loop."""
    before = {(call.name, repr(_ordered(call.args))): (call, times, at) for call, times, at in streaks}
    now: dict[tuple[str, str], tuple[Call, int, int]] = {}
    for call in calls:
        signature = (call.name, repr(_ordered(call.args)))
        if signature not in now:  # calls made together were made before any of their results
            first, times, at = before.pop(signature, (call, 0, position))
            now[signature] = (first, times + 1, position if times < LOOP else at)
    return list(before.values()), list(now.values())


def _ordered(args: object) -> object:
    return sorted(args.items(), key=lambda item: str(item[0])) if isinstance(args, dict) else args


def _loops(streaks: list[tuple[Call, int, int]]) -> Iterator[Fault]:
    return (Fault("loop", at, call, times) for call, times, at in streaks if times >= LOOP)
