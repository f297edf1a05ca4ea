"""Faults in a list of messages: calls without results, results without calls, failed calls, and loops."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal, NamedTuple

from inspector.codec.message_summary import Call, MessageSummary

LOOP = 3
_LONGEST_CYCLE = 4
# A message that makes calls: its position, and the calls.
_Turn = tuple[int, list[Call]]


class Fault(NamedTuple):
    kind: Literal["unanswered", "uncalled", "loop", "tool-error"]
    # The message at which it shows.
    position: int
    call: Call
    times: int = 0
    # Of a loop through several messages: the calls of one round.
    cycle: tuple[Call, ...] = ()
    # True for a loop that is still going where the conversation ends.
    is_open: bool = False


def conversation_faults(messages: list[MessageSummary], run_starts: Collection[int], is_final: bool) -> Iterator[Fault]:
    """`run_starts` holds the list's length at each input. A list that is not final is about to be edited or trimmed."""
    waiting: dict[str, tuple[int, Call]] = {}
    passed_over: list[tuple[int, Call]] = []
    called: dict[str, tuple[int, Call]] = {}
    errors: dict[str, Fault] = {}
    turns: list[_Turn] = []
    streaks: list[tuple[Call, int, int]] = []
    for position, message in enumerate(messages):
        if streaks and (message.role == "human" or position in run_starts):
            yield from _loops(streaks)
            yield from _cycles(turns)
            streaks, turns = [], []
        if message.role == "tool":
            if message.answers in called:
                waiting.pop(message.answers or "", None)
                if errors or message.failed:
                    _note_result(errors, called[message.answers or ""][1], position, message.failed)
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
            turns.append((position, message.calls))
            ended, streaks = _continued(streaks, message.calls, position)
            yield from _loops(ended)
    if streaks:
        is_open = is_final and all(message.role != "ai" for message in messages[turns[-1][0] + 1 :])
        yield from _loops(streaks, is_open)
        yield from _cycles(turns, is_open)
    if is_final and errors:
        yield from errors.values()
    if is_final and passed_over:
        yield from (Fault("unanswered", *entry) for entry in passed_over)


def _note_result(errors: dict[str, Fault], call: Call, position: int, failed: bool) -> None:
    """Keeps each tool's last error, and how many came in a row, until the tool succeeds."""
    earlier = errors.pop(call.name, None)
    if failed:
        errors[call.name] = Fault("tool-error", position, call, earlier.times + 1 if earlier else 1)


def _cycles(turns: list[_Turn], is_open: bool = False) -> Iterator[Fault]:
    """Rounds of a few messages that repeat, as in A, B, A, B, A, B."""
    if len(turns) < 2 * LOOP:
        return
    made = [[(call.name, call.args) for call in calls] for _, calls in turns]
    for period in range(2, _LONGEST_CYCLE + 1):
        start = 0
        for end in range(period, len(made) + 1):
            if end < len(made) and made[end] == made[end - period]:
                continue
            if end - start >= LOOP * period and not _has_shorter_round(made[start : start + period]):
                cycle = tuple(call for _, calls in turns[start : start + period] for call in calls)
                third_round = turns[start + (LOOP - 1) * period][0]
                yield Fault("loop", third_round, cycle[0], (end - start) // period, cycle, is_open and end == len(made))
            start = end - period + 1


def _has_shorter_round(made: Sequence[object]) -> bool:
    return any([*made[shift:], *made[:shift]] == made for shift in range(1, len(made)))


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


def _loops(streaks: list[tuple[Call, int, int]], is_open: bool = False) -> Iterator[Fault]:
    return (Fault("loop", at, call, times, (), is_open) for call, times, at in streaks if times >= LOOP)
