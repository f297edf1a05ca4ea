"""The same tool calls, made again and again within one run."""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct

from inspector.analysis.doctor.clues import Anomaly, Clues
from inspector.analysis.doctor.context import RuleContext
from inspector.analysis.doctor.rule import Conversation, Position, Rule
from inspector.analysis.finding import Finding
from inspector.codec.message_summary import Call, MessageSummary
from inspector.support.keys import Key

_LOOP = 3
_LONGEST_CYCLE = 4
_MOST_CALLS_NAMED = 4
# A message that makes calls: its position, and the calls.
_Turn = tuple[int, list[Call]]
# One call made in turn after turn: the first, how many, and the position at which it became a loop.
_Streak = tuple[Call, int, int]
_calls_of = attrgetter("calls")


class Loop(Struct, frozen=True):
    # The message at which the third round starts.
    position: int
    call: Call
    times: int
    # Of a loop through several messages: the calls of one round.
    cycle: tuple[Call, ...]
    # True for a loop that is still going where the conversation ends.
    is_open: bool


class ToolLoop(Rule):
    name = "tool-loop"
    severity = "warning"
    shown_by = "calls"
    fix = (
        "Read its results: the model is probably not getting what it needs. Make the tool say what to try instead, "
        "or cap the calls."
    )

    def on_conversation(self, at: Position, conversation: Conversation, is_final: bool) -> None:
        if len([*filter(_calls_of, conversation.messages)]) < _LOOP:
            return
        for loop in loops_in(conversation.messages, conversation.run_starts, is_final):
            calls = frozenset((call.name, repr(call.args)) for call in loop.cycle or [loop.call])
            known = self.noted(at, calls)
            if known is None or (known.evidence.is_open, known.evidence.times) < (loop.is_open, loop.times):
                self.note(at, calls, *at.arrival(conversation, loop.position), loop)

    def explain(self, context: RuleContext, anomaly: Anomaly) -> Finding:
        key, loop = anomaly.key, anomaly.evidence
        call, times, cycle = loop.call, loop.times, loop.cycle
        if cycle:
            calls = ", then ".join(map(context.call, cycle[:_MOST_CALLS_NAMED]))
            message = (
                f"The same {len(cycle)} calls were made {times} times over within one run, with the same arguments: "
                f"{calls}{', …' * (len(cycle) > _MOST_CALLS_NAMED)}. The third round starts at {context.at(key)}."
            )
        else:
            message = (
                f"'{call.name}' was called {times} times in a row within one run, with the same arguments: "
                f"{context.quote(call.args)}. The third call is at {context.at(key)}."
            )
        return self.finding(context, key, message, anomaly.path)


def open_loops(clues: Clues) -> list[Key]:
    """Where each loop shows that was still going when its conversation ended."""
    return [noted.key for noted in clues.anomalies.values() if noted.rule == ToolLoop.name and noted.evidence.is_open]


def loops_in(messages: list[MessageSummary], run_starts: Collection[int], is_final: bool) -> Iterator[Loop]:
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
                yield Loop(third_round, cycle[0], (end - start) // period, cycle, is_open and end == len(made))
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
