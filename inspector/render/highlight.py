"""Code and JSON, coloured by role."""

import re
from collections.abc import Iterable, Iterator

from rich.text import Text

from inspector.render.text import line, split_lines
from inspector.support.cancel import stop_if_cancelled

# A lexer's patterns may take more than linear time, and cannot be interrupted. So only well-worn ones run, on little.
_LANGUAGES = re.compile(
    "(?:ba|z)?sh|shell|css|diff|go|html|xml|java|javascript|js|typescript|ts|py|python3?|ruby|rust|sql|toml|ya?ml"
)
_LONGEST_CODE = 6000
_LONGEST_CODE_LINE = 400
_TOKEN_ROLES = {
    "Comment": "dim",
    "Keyword": "node",
    "Operator.Word": "node",
    "Literal.String": "good",
    "Literal.Number": "number",
    "Name.Function": "key",
    "Name.Class": "key",
    "Name.Tag": "key",
    "Name.Builtin": "key",
    "Name.Decorator": "warning",
    "Generic.Inserted": "good",
    "Generic.Deleted": "bad",
}
# A string may lack its end, since a preview is cut.
_JSON_TOKEN = re.compile(r'("(?:[^"\\]|\\.)*+"?)(\s*+:)?|(-?\d[\d.eE+-]*+)|\b(true|false|null)\b')
_JSON_START = re.compile(r'\s*+(?:\{\s*+["}]|\[\s*+(?:[\[{"\]]|-?[\d.]++\s*+,))')


def looks_like_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def json_lines(text: str) -> Iterator[Text]:
    for stored in split_lines(text):
        stop_if_cancelled()
        parts, end = [], 0
        for token in _JSON_TOKEN.finditer(stored):
            role = "key" if token[2] else "good" if token[1] else "number" if token[3] else "node"
            parts += [(stored[end : token.start()], ""), (token[1] or token[0], role)]
            end = token.end(1) if token[1] else token.end()
        yield line(*parts, stored[end:])


def code_lines(code: str, language: str) -> Iterable[Text]:
    language, lines = language.lower(), split_lines(code)
    if language.startswith("json") or (not language and looks_like_json(code)):
        return json_lines(code)
    if not _LANGUAGES.fullmatch(language) or len(code) > _LONGEST_CODE or max(map(len, lines)) > _LONGEST_CODE_LINE:
        return map(line, lines)
    from pygments.lexers import get_lexer_by_name

    found: list[list[tuple[str, str]]] = [[]]
    for _, kind, text in get_lexer_by_name(language).get_tokens_unprocessed("\n".join(lines) + "\n"):
        name = ".".join(kind[:2])
        role = _TOKEN_ROLES.get(name) or _TOKEN_ROLES.get(name.partition(".")[0], "")
        first, *rest = text.split("\n")
        found[-1].append((first, role))
        found += ([(each, role)] for each in rest)
    is_faithful = ["".join(text for text, _ in parts) for parts in found[:-1]] == lines
    return (line(*parts) for parts in found[:-1]) if is_faithful else map(line, lines)
