"""Command lines that can be pasted into a shell."""

import shlex
from collections.abc import Iterable


def shell_line(words: Iterable[str]) -> str:
    """For any POSIX shell. A control character stays as it is, so this is not for a terminal."""
    return " ".join(map(_quoted, words))


def printable_shell_line(words: Iterable[str]) -> str:
    """The same, but that what cannot be printed is written as `$'\\x1b'`, which bash and zsh read."""
    return " ".join(_quoted(word) if word.isprintable() else _escaped(word) for word in words)


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    return f"'{word}'" if quoted.startswith("=") else quoted  # zsh would look for a program of that name


def _escaped(word: str) -> str:
    def spelled(character: str) -> str:
        if character.isprintable() and character not in "\\'!":
            return character
        return "".join(f"\\x{byte:02x}" for byte in character.encode("utf-8", "surrogateescape"))

    return f"$'{''.join(map(spelled, word))}'"
