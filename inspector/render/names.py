"""Cutting a node's or a tool's name to a column, so that what is left still tells it from its neighbours."""

import re

from rich.text import Text

from inspector.render.text import fit, fit_both_ends, line, width_of

# LangChain names a middleware's node after its class and its hook.
_HOOK = re.compile(r"(?P<suffix>Middleware(?:\[\w*\])?)?(?P<when>\.(?:before|after))_(?:model|agent)$")
_SHORTEST_CLASS = 6


def short_name(name: str, width: int) -> str:
    """As `fit_name`, with no padding."""
    return name if width_of(name) <= width else fit_name(line(name), width).plain.rstrip(" ")


def fit_name(name: Text, width: int) -> Text:
    """`HumanInTheLoopMiddleware.after_model` loses `Middleware`, then `_model`, which would pass for a model's step."""
    if width_of(name.plain) <= width:
        return fit(name, width)
    hook = _HOOK.search(name.plain)
    if hook is None:
        return fit(name, width) if "(" in name.plain else fit_both_ends(name, width)
    owner, when = name[: hook.start()], name[hook.start("when") : hook.end("when")]
    for shorter in (line(owner, name[hook.start("when") :]), line(owner, when)):
        if width_of(shorter.plain) <= width:
            return fit(shorter, width)
    room = width - len(when)
    return line(fit(owner, room), when) if room >= _SHORTEST_CLASS else fit(owner, width)
