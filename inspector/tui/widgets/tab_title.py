"""Tabs, drawn in a pane's border."""

from collections.abc import Iterable

from textual.content import Content


def tab_title(prefix: str, tabs: Iterable[str], chosen: str) -> Content:
    """A click runs the screen's action `tab`. Only lgi's own words go in here, since they are parsed as markup."""
    # Neighbours share a space, so that six fit in 80 columns.
    names = list(tabs)
    place = names.index(chosen)
    links = [f"[@click=screen.tab('{tab}')]{tab}[/]" for tab in names]
    before, after = "".join(f" {link}" for link in links[:place]), "".join(f"{link} " for link in links[place + 1 :])
    return Content.from_markup(f"{prefix}{before}[b reverse] {chosen} [/]{after.rstrip()}")
