"""The same tool calls, made again and again within one run."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from inspector.analysis.doctor.conversation.answers import Tone, tone_of, unstamped_gist_of
from inspector.codec.message_summary import Call, MessageSummary

_LOOP = 3
_LONGEST_CYCLE = 4
# Most of them are new, as pages are; only the last one is, as when a job that is polled ends; or none is.
Answers: TypeAlias = Literal["news", "changed", "same"]
# A message that makes calls: its position, and the calls.
_Turn = tuple[int, list[Call]]
# One call made in turn after turn: the first, how many, and the position at which it became a loop.
_Streak = tuple[Call, int, int]


class Loop(Struct, frozen=True):
    # The message at which the third round starts.
    position: int
    call: Call
    times: int
    # Of a loop through several messages: the calls of one round.
    cycle: tuple[Call, ...]
    # True for a loop that is still going where the conversation ends.
    is_open: bool
    # How many messages make a round.
    period: int = 1
    answers: Answers = "same"


def loops_in(messages: list[MessageSummary], run_starts: Collection[int], is_final: bool) -> Iterator[Loop]:
    loops = list(_repeats(messages, run_starts, is_final))
    turns = _answered_turns(messages) if loops else {}
    positions = list(turns)
    for loop in loops:
        start = bisect_left(positions, loop.position) - (_LOOP - 1) * loop.period
        made = [pair for at in positions[start : start + loop.times * loop.period] for pair in turns[at]]
        yield replace(
            loop,
            answers=_course(
                [
                    pair
                    for pair in made
                    if loop.cycle or (pair[0].name == loop.call.name and pair[0].args == loop.call.args)
                ]
            ),
        )


def _answered_turns(messages: list[MessageSummary]) -> dict[int, list[tuple[Call, MessageSummary]]]:
    """By the position of each message that makes calls, those that have an answer."""
    turns: dict[int, list[tuple[Call, MessageSummary]]] = {}
    asked: dict[str | None, tuple[int, Call]] = {}
    for position, message in enumerate(messages):
        if message.role != "tool" and message.calls:
            turns[position], asked = [], {call.id: (position, call) for call in message.calls}
        elif message.role == "tool" and message.answers in asked:
            made_at, call = asked[message.answers]
            turns[made_at].append((call, message))
    return turns


def _course(made: list[tuple[Call, MessageSummary]]) -> Answers:
    by_call: dict[tuple[str, str], list[tuple[object, Tone]]] = {}
    for call, answer in made:
        heard = unstamped_gist_of(answer, call), tone_of(answer)
        by_call.setdefault((call.name, repr(_ordered(call.args))), []).append(heard)
    telling = [heard for heard in by_call.values() if len(heard) > 1]
    if any(len({gist for gist, tone in heard if tone != "error"}) > max(len(heard) / 2, 1) for heard in telling):
        return "news"
    return "changed" if any(heard[-1] not in heard[:-1] and heard[-1][1] != "error" for heard in telling) else "same"


def _repeats(messages: list[MessageSummary], run_starts: Collection[int], is_final: bool) -> Iterator[Loop]:
    turns: list[_Turn] = []
    streaks: list[_Streak] = []
    for position, message in enumerate(messages):
        if streaks and (message.role == "human" or position in run_starts):
            yield from _loops(streaks)
            yield from _cycles(turns)
            streaks, turns = [], []
        if message.calls and message.role != "tool":
            turns.append((position, message.calls))
            ended, streaks = _continued(streaks, message.calls, position)
            yield from _loops(ended)
    if streaks:
        is_open = is_final and all(message.role != "ai" for message in messages[turns[-1][0] + 1 :])
        yield from _loops(streaks, is_open)
        yield from _cycles(turns, is_open)


def _cycles(turns: list[_Turn], is_open: bool = False) -> Iterator[Loop]:
    """Rounds of a few messages that repeat, as in A, B, A, B, A, B."""
    if len(turns) < 2 * _LOOP:
        return
    made = [[(call.name, call.args) for call in calls] for _, calls in turns]
    for period in range(2, _LONGEST_CYCLE + 1):
        start = 0
        for end in range(period, len(made) + 1):
            if end < len(made) and made[end] == made[end - period]:
                continue
            if end - start >= _LOOP * period and not _has_shorter_round(made[start : start + period]):
                cycle = tuple(call for _, calls in turns[start : start + period] for call in calls)
                third_round = turns[start + (_LOOP - 1) * period][0]
                yield Loop(third_round, cycle[0], (end - start) // period, cycle, is_open and end == len(made), period)
            start = end - period + 1


def _has_shorter_round(made: Sequence[object]) -> bool:
    return any([*made[shift:], *made[:shift]] == made for shift in range(1, len(made)))


def _continued(streaks: list[_Streak], calls: list[Call], position: int) -> tuple[list[_Streak], list[_Streak]]:
    """The streaks that end here and those that go on."""
    before = {(call.name, repr(_ordered(call.args))): (call, times, at) for call, times, at in streaks}
    now: dict[tuple[str, str], _Streak] = {}
    for call in calls:
        signature = (call.name, repr(_ordered(call.args)))
        if signature not in now:  # calls made together were made before any of their results
            first, times, at = before.pop(signature, (call, 0, position))
            now[signature] = (first, times + 1, position if times < _LOOP else at)
    return list(before.values()), list(now.values())


def _ordered(args: object) -> object:
    return sorted(args.items(), key=lambda item: str(item[0])) if isinstance(args, dict) else args


def _loops(streaks: list[_Streak], is_open: bool = False) -> Iterator[Loop]:
    return (Loop(at, call, times, (), is_open) for call, times, at in streaks if times >= _LOOP)
