"""The one function that makes stored text safe to show."""

import re

# C0, DEL and C1 controls, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400


def safe(text: str) -> str:
    """One line, with every character that a terminal would act on replaced by a visible symbol.

    The result must still go into a `Text`, since a plain string may be parsed as markup.
    """
    return text if text.isprintable() else _UNSAFE.sub(_symbol, text)


def _symbol(match: re.Match[str]) -> str:
    code = ord(match[0])
    if code == 0x0A:
        return "↵"
    if code < 0x20:
        return chr(_CONTROL_PICTURES + code)
    return "␡" if code == 0x7F else f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
