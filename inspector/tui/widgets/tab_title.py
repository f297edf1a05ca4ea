"""Tabs, drawn in a pane's border."""

from collections.abc import Iterable

from textual.content import Content


def tab_title(prefix: str, tabs: Iterable[str], chosen: str, is_tight: bool = False) -> Content:
    """A click runs the screen's action `tab`. Only lgi's own words go in here, since they are parsed as markup."""
    pad = "" if is_tight else " "
    names = (
        f"[b reverse]{pad}{tab}{pad}[/]" if tab == chosen else f"[@click=screen.tab('{tab}')]{pad}{tab}{pad}[/]"
        for tab in tabs
    )
    return Content.from_markup(prefix + (" " if is_tight else "").join(names))
