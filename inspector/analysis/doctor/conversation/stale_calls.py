"""Calls to one tool whose arguments keep changing, and whose answer does not."""

from collections.abc import Collection, Iterator
from typing import Literal

from msgspec import Struct

from inspector.analysis.doctor.conversation.answers import Tone, gist_of, tone_of
from inspector.codec.message_summary import Call, MessageSummary

FEWEST = 3


class Stale(Struct):
    gist: object
    tone: Tone
    # The first call of each round, and where its message is.
    calls: list[Call]
    positions: list[int]
    # Where the first answer is.
    answer: int
    # The tool then answered otherwise; the model replied; the run ended without that; or the conversation ends there.
    end: Literal["answered", "replied", "cut", "open"] = "replied"

    @property
    def is_open(self) -> bool:
        return self.end == "open"

    @property
    def times(self) -> int:
        return len(self.calls)


def stale_calls(messages: list[MessageSummary], run_starts: Collection[int], is_final: bool) -> Iterator[Stale]:
    """Within one run. Another tool may come between them, as long as it has no news either."""
    asked: dict[str | None, tuple[Call, int]] = {}
    streaks: dict[str, Stale] = {}
    heard: set[tuple[str, object]] = set()
    last_role = ""
    for position, message in enumerate(messages):
        if message.role == "human" or position in run_starts:
            yield from _ended(streaks, list(streaks), "replied" if last_role == "reply" else "cut")
            heard = set()
        if message.role == "ai":
            asked = {call.id: (call, position) for call in message.calls}
            last_role = "call" if asked else "reply"
        elif message.role == "tool" and message.answers in asked:
            call, made_at = asked[message.answers]
            gist, streak = gist_of(message, call), streaks.get(call.name)
            if streak and streak.gist == gist:
                if streak.positions[-1] != made_at:
                    streak.calls.append(call)
                    streak.positions.append(made_at)
                continue
            tone = tone_of(message)
            is_news = (call.name, gist) not in heard and tone != "done"
            heard.add((call.name, gist))
            ending = list(streaks) if is_news else [call.name] * bool(streak)
            yield from _ended(streaks, ending, "replied" if tone == "error" else "answered")
            streaks[call.name] = Stale(gist, tone, [call], [made_at], position)
    yield from _ended(streaks, list(streaks), "open" if is_final and last_role != "reply" else "replied")


def _ended(
    streaks: dict[str, Stale], names: list[str], end: Literal["answered", "replied", "cut", "open"]
) -> Iterator[Stale]:
    for name in names:
        streak = streaks.pop(name)
        if streak.times >= FEWEST and any(call.args != streak.calls[0].args for call in streak.calls):
            streak.end = end
            yield streak
