"""What a tool's answer says, as far as it takes to tell getting nowhere from doing a job many times."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal, TypeAlias

from inspector.codec.message_summary import TEXT_KEPT, Call, MessageSummary

# `done` only says that the tool did as it was told, `value` is short, and `content` is long.
Tone: TypeAlias = Literal["error", "nothing", "done", "value", "content"]
_ERROR = re.compile(
    r"""\W*(\w+\W+){0,2}?(\w*(error|exception)\b(?!\W{0,3}(null|none|false|0)\b)"""
    r"|failed|failure|invalid|traceback|unable to)"
    r"|\W*(could not|couldn't|cannot|can't|(permission|access) denied|unauthori[sz]ed|forbidden|timed out)",
    re.IGNORECASE,
)
_NOTHING = re.compile(
    r"\W*(\[\]|\{\})\W*$|\W*(\w+\W+){0,5}?(not found|does not exist|doesn't exist|no such|nothing\b|unknown)"
    r"|\W*(\w+\W+){0,2}?(no|0|zero) (\w+ ){0,2}(results?|match\w*|found|data|rows?|records?|documents?|hits|items)\b"
    r"""|\W*\w+['"]: ?\[\]""",
    re.IGNORECASE,
)
_ALL_IS_WELL = re.compile(r"\W*(\w+\W+)?(no|0|zero|without) (\w+ )?(errors?|issues|problems|failures)", re.IGNORECASE)
_DONE = re.compile(
    r"\W*(null|none|true)?\W*$|.{0,80}\b(ok|okay|done|success\w*|saved|sent|stored|created|updated|deleted|removed|added"
    r"|recorded|written|wrote|noted|logged|queued|completed?|applied|accepted|scheduled)\b",
    re.IGNORECASE | re.DOTALL,
)
# What differs from one answer to the next without being news: ids, times and durations.
_STAMPS = re.compile(
    r"\b[0-9a-f]{8}[0-9a-f-]*\b|\b(?=\w*\d)\w{16,}|\d{4}-\d\d-\d\d[T ][\d:.+Z-]+|\d+:\d\d:[\d.]+|[\d.]+ ?m?s\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"[^\W\d]{3,}")
_LONGEST_VALUE = 100


def tone_of(answer: MessageSummary) -> Tone:
    """That a thing was not found is an answer, even if it is put as an error."""
    tone = "error" if answer.failed else _tone(answer.text)
    return "nothing" if tone == "error" and "not found" in answer.text[:_LONGEST_VALUE].lower() else tone


@lru_cache(maxsize=4096)
def _tone(text: str) -> Tone:
    start = text[:_LONGEST_VALUE]
    if _ALL_IS_WELL.match(start):
        return "done"
    if _ERROR.match(start):
        return "error"
    if len(text) > 2 * _LONGEST_VALUE:
        return "content"
    if _NOTHING.match(start):
        return "nothing"
    return "done" if _DONE.match(text) else "value" if len(text) < _LONGEST_VALUE else "content"


def gist_of(answer: MessageSummary, call: Call) -> object:
    """Equal for answers that say the same. Only a complaint may differ in the arguments and numbers that it quotes."""
    if tone_of(answer) not in ("error", "nothing"):
        return answer.content
    text = answer.text
    for value in sorted(_texts_in(call), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "", text) if value and value in text else text
    return _NUMBER.sub("", _STAMPS.sub("", text))


def unstamped_gist_of(answer: MessageSummary, call: Call) -> object:
    """For a call that is made again as it was, a new id or time in a short answer is no news either."""
    is_short = len(answer.text) < TEXT_KEPT and tone_of(answer) not in ("error", "nothing")
    return _STAMPS.sub("", answer.text) if is_short else gist_of(answer, call)


def is_rephrased(calls: list[Call]) -> bool:
    """Whether each asks in words for much what the one before did, as against going through a list of things."""
    asked = [_WORD.findall(" ".join(text for text in _texts_in(call) if " " in text).lower()) for call in calls]
    if len({*map(len, asked)}) == 1 and any(len({*words}) == 1 for words in zip(*asked, strict=True)):
        return False  # one form of words, filled in with each thing
    return len({*map(tuple, asked)}) > len(asked) / 2 and all({*one} & {*other} for one, other in pairwise(asked))


def _texts_in(call: Call) -> list[str]:
    values = call.args.values() if isinstance(call.args, dict) else [call.args]
    return [value for value in values if isinstance(value, str)]
