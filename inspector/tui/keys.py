"""Keys as the screen names them, after any remapping."""

from collections.abc import Iterator
from typing import Any

from textual.binding import Binding
from textual.dom import DOMNode
from textual.keys import format_key
from textual.screen import Screen

_KEY_NAMES = {"enter": "enter", "escape": "esc", "pagedown": "pgdn", "pageup": "pgup", "space": "space"}


def key_name(key: str) -> str:
    return _KEY_NAMES.get(key) or format_key(key)


def declared_bindings(kind: type, stop_at: type = DOMNode) -> Iterator[Binding]:
    """Those that lgi's own classes declare, down to the class `stop_at`."""
    for each in kind.__mro__:
        if each is stop_at:
            return
        if each.__module__.startswith("inspector."):
            yield from vars(each).get("BINDINGS", ())


def keys_of(node: DOMNode, binding: Binding) -> list[str]:
    keymap: dict[str, str] = getattr(node.app, "remapped_keys", {})
    return keymap.get(binding.id or "", binding.key).split(",")


def shown_key(screen: Screen[Any], usual: str) -> str:
    """A hint names its keys as they are by default, such as `j/k` or `^o`. This gives them as they are now."""
    if not getattr(screen.app, "remapped_keys", None):
        return usual
    if len(usual) > 2 and "/" in usual:
        return "/".join(shown_key(screen, each) for each in usual.split("/"))
    for node in filter(None, (screen.focused, screen, screen.app)):
        for binding in declared_bindings(type(node)):
            if usual.replace("^", "ctrl+") in map(key_name, binding.key.split(",")):
                now = keys_of(screen, binding)
                return usual if now == binding.key.split(",") else key_name(now[0]).replace("ctrl+", "^")
    return usual
