"""Tabs, drawn in a pane's border."""

from collections.abc import Iterable

from textual.content import Content


def tab_title(prefix: str, tabs: Iterable[str], chosen: str) -> Content:
    """A click runs the screen's action `tab`. Only lgi's own words go in here, since they are parsed as markup."""
    names = (f"[b reverse] {tab} [/]" if tab == chosen else f"[@click=screen.tab('{tab}')] {tab} [/]" for tab in tabs)
    return Content.from_markup(prefix + "".join(names))
