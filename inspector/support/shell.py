"""Command lines that can be pasted into a shell."""

import os
import re
import shlex
from collections.abc import Iterable


class Variable(str):
    """An address without its password, which a person's shell has whole under `name`."""

    name: str


def as_variable(shown: str, typed: str) -> str:
    """So that an offered command logs in, and still shows no password."""
    names = (name for name, value in os.environ.items() if value == typed and re.fullmatch(r"[A-Za-z]\w*", name, re.A))
    if (name := min(names, default=None)) is None:
        return shown
    word = Variable(shown)
    word.name = name
    return word


def shell_line(words: Iterable[str]) -> str:
    """For any POSIX shell. A control character stays as it is, so this is not for a terminal."""
    return " ".join(map(_quoted, words))


def printable_shell_line(words: Iterable[str]) -> str:
    """The same, but that what cannot be printed is written as `$'\\x1b'`, which bash and zsh read."""
    return " ".join(map(_printable, words))


def _printable(word: str) -> str:
    if isinstance(word, Variable):
        return f'"${word.name}"'
    return _quoted(word) if word.isprintable() else _escaped(word)


def _quoted(word: str) -> str:
    quoted = shlex.quote(word)
    return f"'{word}'" if quoted.startswith("=") else quoted  # zsh would look for a program of that name


def _escaped(word: str) -> str:
    def spelled(character: str) -> str:
        if character.isprintable() and character not in "\\'!":
            return character
        return "".join(f"\\x{byte:02x}" for byte in character.encode("utf-8", "surrogateescape"))

    return f"$'{''.join(map(spelled, word))}'"
