"""A Store's namespace as people write it: `users/ada`, `users.ada`, a JSON list or a Python tuple."""

import json
import re
from collections.abc import Callable, Iterator

Labels = tuple[str, ...]
_SEPARATORS = "/.,:"
_SEPARATOR = re.compile(r"[/.:]|, ?")
# Past this, only one kind of separator at a time is tried.
_MOST_SEPARATORS = 16
_LONGEST = 10_000


def spelled(labels: Labels, is_exact: bool = False) -> str:
    """With slashes, unless that would mislead. An exact spelling can mean nothing else."""
    signs = _SEPARATORS if is_exact else "/"
    is_plain = all(label and label.isprintable() and not any(sign in label for sign in signs) for label in labels)
    text = "/".join(labels)
    return text if is_plain and not text.startswith(("[", "(")) else json.dumps(labels, ensure_ascii=False)


def readings(typed: str, exists: Callable[[Labels], bool]) -> list[Labels]:
    """Each namespace that the text may mean. A label may hold what otherwise separates two."""
    if (listed := listed_labels(typed)) is not None and (not listed or exists(listed)):
        return [listed]
    for text in dict.fromkeys([typed, typed.strip().strip(_SEPARATORS)]):
        if text and (found := list(dict.fromkeys(_walks(text, exists)))):
            return found
    return [] if typed.strip().strip(_SEPARATORS) else [()]


def likeliest(typed: str) -> Labels:
    """For a message about one that does not exist."""
    listed = listed_labels(typed)
    return tuple(filter(None, re.split(r"[/.]", typed.strip()))) if listed is None else listed


def listed_labels(typed: str) -> Labels | None:
    """Of a list or a tuple, even one whose quotes the shell has taken."""
    text = typed.strip()
    if text[:1] + text[-1:] not in ("[]", "()") or len(text) > _LONGEST:
        return None
    import ast
    import warnings

    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                parts = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        parts = parts if isinstance(parts, list | tuple) else [parts]
        if all(type(part) in (str, int) for part in parts):
            return tuple(map(str, parts))
    return tuple(filter(None, (part.strip().strip("'\"") for part in text[1:-1].split(","))))


def _walks(text: str, exists: Callable[[Labels], bool]) -> Iterator[Labels]:
    cuts = [match.span() for match in _SEPARATOR.finditer(text)]
    if len(cuts) > _MOST_SEPARATORS:
        yield from filter(exists, (tuple(text.split(sign)) for sign in "/."))
        return
    waiting: list[tuple[Labels, int]] = [((), 0)]
    while waiting:
        above, start = waiting.pop()
        if exists(whole := (*above, text[start:])) if text[start:] else False:
            yield whole
        for end, resume in cuts:
            if end > start and exists(labels := (*above, text[start:end])):
                waiting.append((labels, resume))
