"""The ways one text is written once it stands inside an error's repr or inside JSON."""

import json

# An error often quotes a repr, and is then stored as a repr itself.
_LAYERS = 2


def spellings(text: str) -> set[str]:
    found = {text}
    for _ in range(_LAYERS):
        found |= {escaped for known in found for escaped in _escaped(known)}
    return found


def _escaped(text: str) -> tuple[str, ...]:
    # Whether repr escapes a quote depends on the rest of the text that it is given.
    single_quoted = repr(f'"{text}')[2:-1]
    return repr(text)[1:-1], single_quoted, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1]
