"""Text can be read in both themes, under the cursor too."""

import pytest

from tests.tui.driver import opened

TEXT_ROLES = ("dim", "key", "node", "number", "good", "bad", "warning")


def luminance(colour):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.get_truecolor().normalized]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    """As WCAG defines it."""
    darker, lighter = sorted(map(luminance, (one, other)))
    return round((lighter + 0.05) / (darker + 0.05), 1)


@pytest.mark.parametrize("theme", ["textual-dark", "textual-light"])
async def test_every_role_stands_out_from_its_background(demo, theme):
    async with opened(demo) as ui:
        ui.app.theme = theme
        await ui.settle()
        pane = ui.screen.focused
        for background, least in ((pane.rich_style.bgcolor, 4.5), (pane.cursor_style.bgcolor, 3.5)):
            ratios = {role: contrast(pane.palette[role].color, background) for role in TEXT_ROLES}
            assert {role: ratio for role, ratio in ratios.items() if ratio < least} == {}
