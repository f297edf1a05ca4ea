"""Checking the keys that a configuration gives. What is wrong is left out, so that the TUI still opens."""

import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from textual.binding import Binding
from textual.keys import Keys, _character_to_key, key_to_character
from textual.screen import Screen
from textual.widget import Widget

from inspector.support.errors import did_you_mean
from inspector.tui.app import InspectorApp
from inspector.tui.keys import declared_bindings, key_name
from inspector.tui.screens import (
    columns,
    debug_form,
    findings,
    help,
    main,
    memory,
    picker,
    replay_form,
    results,
    sizes,
    viewer,
)

SCREEN_MODULES = (columns, debug_form, findings, help, main, memory, picker, replay_form, results, sizes, viewer)
_EXAMPLE = 'Write an id and its keys, such as next-turn = "ctrl+n" or down = ["n", "down"].'
_MODIFIERS = {
    "ctrl": "ctrl",
    "control": "ctrl",
    "c": "ctrl",
    "shift": "shift",
    "alt": "alt",
    "option": "alt",
    "m": "alt",
}
_ALIASES = {"esc": "escape", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "del": "delete", "ins": "insert"}
_NAMED = frozenset(key.value for key in Keys if re.fullmatch(r"[a-z]+\d*", key.value)) | {"space"}
# A terminal sends the same byte for both.
_TWINS = {"ctrl+i": "tab", "ctrl+m": "enter", "ctrl+h": "backspace", "ctrl+left_square_bracket": "escape"}


def checked_keymap(tables: list[tuple[str, Any]]) -> tuple[dict[str, str], list[str]]:
    """`tables` are each with where it was read, and a later one wins."""
    bindings, problems = all_bindings(), []
    wanted: dict[str, tuple[str, list[str]]] = {}
    for where, table in tables:
        if not isinstance(table, dict):
            problems.append(f"{where} must be a table. {_EXAMPLE}")
            continue
        for typed, keys in table.items():
            name = typed.strip().lower().replace("_", "-")
            try:
                if name not in bindings:
                    raise ValueError(f"No key has that id.{did_you_mean(name, bindings) or ' Help lists the ids.'}")
                wanted[name] = where, _keys(keys, bindings[name])
            except ValueError as error:
                problems.append(f"{where}: '{typed[:60]}' was left out. {error}")
    # One that is left out gets its usual keys back, with which another may then clash.
    while clash := next(_clashes({name: keys for name, (_, keys) in wanted.items()}), None):
        name, key, other = clash
        taken = f"{key_name(key)} is also the key of '{other}'"
        problems.append(f"{wanted.pop(name)[0]}: '{name}' was left out, since {taken}. Give one of them another key.")
    return {name: ",".join(keys) for name, (_, keys) in wanted.items()}, problems


def all_bindings() -> dict[str, Binding]:
    return {binding.id: binding for together in _active_together() for binding in together if binding.id}


@cache
def _active_together() -> list[list[Binding]]:
    """For each screen, and each widget that can have the focus in it."""
    found = []
    for name in (module.__name__ for module in SCREEN_MODULES):
        own = [kind for kind in _classes(name) if issubclass(kind, Screen) and kind.__module__ == name]
        for screen in own:
            shared = [*declared_bindings(screen), *declared_bindings(InspectorApp)]
            found += [shared, *([*declared_bindings(widget), *shared] for widget in _widgets(name, set()))]
    return found


def _classes(module: str) -> list[type]:
    named = vars(sys.modules[module]).values()
    return [kind for kind in named if isinstance(kind, type) and kind.__module__.startswith("inspector.tui.")]


def _widgets(module: str, seen: set[type]) -> Iterator[type]:
    """Those that a module names, and those that their modules do."""
    for kind in _classes(module):
        if issubclass(kind, Widget) and not issubclass(kind, Screen) and kind not in seen:
            seen.add(kind)
            yield kind
            yield from _widgets(kind.__module__, seen)


def _clashes(keymap: dict[str, list[str]]) -> Iterator[tuple[str, str, str]]:
    """An id, its key, and another id with that key. Two that share a key by default may go on sharing one."""
    for name, keys in reversed(keymap.items()):
        for together in _active_together():
            own = next((binding for binding in together if binding.id == name), None)
            for other in together if own else ():
                usual = other.key.split(",")
                if own and other.id != name and set(usual).isdisjoint(own.key.split(",")):
                    yield from (
                        (name, key, other.id or "?") for key in keys if key in keymap.get(other.id or "", usual)
                    )


def _keys(given: Any, binding: Binding) -> list[str]:
    if isinstance(given, str):
        given = [given] if len(given) == 1 else re.findall(r"[^,\s]+", given)
    typed = [str(each) if type(each) is int else each for each in (given if isinstance(given, list) else [given])]
    if not typed or not all(isinstance(each, str) and each for each in typed):
        raise ValueError(_EXAMPLE)
    keys = list(dict.fromkeys(map(_key, typed)))
    if binding.priority and not _is_typed(binding.key.split(",")[0]) and any(map(_is_typed, keys)):
        raise ValueError("It also works while you type, so give it a key that types nothing, such as ctrl+t or f2.")
    return keys


def _is_typed(key: str) -> bool:
    return (key_to_character(key) or "\0").isprintable()


def _key(typed: str) -> str:
    """`Ctrl-N`, `^n` and `C-n` are all `ctrl+n`, and `shift+n` is `N`."""
    rest, held = typed if len(typed) == 1 else re.sub(r"^\^", "ctrl+", typed.strip()), set()
    while (match := re.fullmatch(r"(\w+)[+-](.+)", rest)) and match[1].lower() in _MODIFIERS:
        held.add(_MODIFIERS[match[1].lower()])
        rest = match[2]
    if len(rest) == 1 and rest.isalpha() and held == {"shift"}:
        return rest.upper()
    if len(rest) == 1 and rest.isprintable():
        key = _character_to_key(rest.lower() if "ctrl" in held else rest)
    else:
        name = rest.lower()
        short = re.sub("[-_ ]", "", name)
        key = _ALIASES.get(short, short if short in _NAMED else name)
        if key not in _NAMED and not (len(key) > 1 and _is_typed(key)):
            advice = (
                did_you_mean(key, sorted(_NAMED)) or " Write one character, or a name such as ctrl+n, f2 or pagedown."
            )
            raise ValueError(f"'{typed[:40]}' is not a key.{advice}")
        key = key if key in _NAMED else _character_to_key(key_to_character(key) or "")
    whole = "+".join([*sorted(held), key])
    return _TWINS.get(whole, whole)
