"""Tabs, drawn in a pane's border."""

from collections.abc import Iterable, Mapping

from textual.content import Content


def tab_title(
    prefix: str, tabs: Iterable[str], chosen: str, room: int | None = None, short: Mapping[str, str] | None = None
) -> Content:
    """A click runs the screen's action `tab`. Only lgi's own words go in here, since they are parsed as markup.

    To fit in `room` it gives up the padding, then the full names, and then the tabs furthest from the chosen one.
    """
    names = {tab: f" {tab} " for tab in tabs}
    between = ""

    def is_too_long() -> bool:
        return room is not None and len(prefix + between.join(names.values())) > room

    if is_too_long():
        names, between = {tab: tab for tab in names}, " "
    if is_too_long():
        names |= short or {}
    while is_too_long() and len(names) > 1:
        order = list(names)
        del names[order[0 if order.index(chosen) >= len(order) / 2 else -1]]
    marked = (
        f"[b reverse]{name}[/]" if tab == chosen else f"[@click=screen.tab('{tab}')]{name}[/]"
        for tab, name in names.items()
    )
    return Content.from_markup(prefix + between.join(marked))
