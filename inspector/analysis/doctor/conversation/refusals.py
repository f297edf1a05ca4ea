"""What a provider's error says is wrong with the messages that it was sent."""

import re
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple, TypeAlias

# `vague` is a refusal that gives no reason.
Complaint: TypeAlias = Literal["too large", "empty", "system", "vague"]
_LONGEST_READ = 4000


def _any_of(*patterns: str) -> Callable[[str], object]:
    """Compiled when it is first used, since few databases hold an error."""
    return partial(re.search, "|".join(patterns), flags=re.IGNORECASE)


_says_too_large = _any_of(
    r"context[_ ]?(length|window|limit|size)[_ ]?(is |was |has been )?exceeded",
    r"ContextOverflow|maximum context (length|window|size)",
    r"(exceed\w*|over|larger than|longer than|too (long|large) for) [^.]{0,40}context[_ ](length|window|limit|size)",
    r"\b(prompt|input) (is |was )?too (long|large)",
    r"(input|prompt) token(s| count)[^.]{0,60}(exceed|but (the )?model only supports)",
    r"exceeds the (maximum|max) (number of tokens|(prompt|input) (length|size|tokens))",
    r"too many (input tokens|total text bytes)|reduce the length of the messages",
    r"request_too_large|request too large for|request payload size exceeds|RequestTooLarge",
    r"(messages|input)\W{0,2}\d+\W[^ ]*.{0,80}(string too long|image exceeds)",
)
# A limit on the rate passes by itself, unless one request is over it.
_says_it_passes = _any_of(r"throttl|rate[_ ]?limit|please wait|quota|RESOURCE_EXHAUSTED")
_says_system = _any_of(
    r"non-consecutive system|system ?messages? at (the )?position|unexpected message with type system",
    r"system[ _]?(messages?|prompts?|role|instructions?)\b[^.]{0,50}\b(first|beginning|start|precede|only once)",
    r"(unexpected|incorrect|invalid) role\W{1,4}system|role\W{1,4}system\W{1,4}(must|after|is only|can only)",
    r"(multiple|more than one|only one) system[ _]?(message|prompt|instruction)",
    r"system[ _]?messages?\b[^.]{0,50}\b(middle|mid-conversation|after)",
)
_says_empty = _any_of(
    r"(non-?empty|non-whitespace) (content|text)|content blocks? must be non-?empty|must have a text parameter",
    r"parts\W{0,2} (must not|cannot|can't) be empty|at least one parts? field",
    r"(ContentBlock|Message) object at \S+ is (blank|empty)|content or tool_calls",
)
# These are a provider's only beside one of its marks, since any program may say that something is empty.
_may_say_empty = _any_of(
    r"\b(messages?|contents?|parts?|text)\b(?!['\"]:)[^,{}]{0,80}\b(is|are|was|be|been) (empty|blank|non-?empty)",
    r"\bempty (\w+ )?(messages?|content|parts|text)|content\W{1,4}expected a string, got null",
    r"(messages|input)\W{0,2}\d+\W[^ ]*.{0,40}(empty (string|array)|string too short)",
)
_has_a_providers_mark = _any_of(
    r"\b400\b|BadRequest|ValidationException|invalid[_ ]?(argument|request)|messages\W{1,2}\d"
)
_gives_no_reason = _any_of(r"request contains an invalid argument")
_INDEX = re.compile(r"\b(?:messages|contents|input)[.\[](\d{1,7})")
_TOKENS = re.compile(r"\b\d{1,3}(?:,\d{3})+\b|\b\d{4,9}\b")


class Refusal(NamedTuple):
    complaint: Complaint
    # In the list that the provider was sent, which may not be the state's.
    place: int | None
    # The limit, if the error has a number that could be it.
    limit: int | None


def refusal_in(error: str) -> Refusal | None:
    error = error[:_LONGEST_READ]
    complaint = _complaint(error)
    if complaint is None:
        return None
    index = _INDEX.search(error)
    numbers = [int(number.replace(",", "")) for number in _TOKENS.findall(error)] if "token" in error else []
    return Refusal(complaint, int(index[1]) if index else None, min(numbers, default=None))


def _complaint(error: str) -> Complaint | None:
    if _says_too_large(error) and (not _says_it_passes(error) or "request too large" in error.lower()):
        return "too large"
    if _says_system(error):
        return "system"
    if _says_empty(error) or (_may_say_empty(error) and _has_a_providers_mark(error)):
        return "empty"
    return "vague" if _gives_no_reason(error) else None
