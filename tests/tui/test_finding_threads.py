"""Filtering, sorting and columns in the list of threads."""

import pytest

from tests.customers import API_KEY, Shop, write_shop
from tests.helpers import HOSTILE, has_controls, saver_at
from tests.tui.driver import opened


@pytest.fixture
def shop(db):
    with saver_at(db) as saver:
        write_shop(saver)
    return db


def listed(ui):
    return " ".join(row.thread_id for row in ui.screen.panes.threads.items)


async def filter_by(ui, text):
    await ui.press("slash")
    ui.screen.query_one("Input").value = text
    await ui.press("enter")


async def test_the_filter_takes_terms_and_words(shop):
    async with opened(shop) as ui:
        await ui.press("1", "slash")
        await ui.type("user_id=4711 status:fail")
        assert listed(ui) == "bo ann"
        await ui.type("ed")
        await ui.press("enter")
        assert listed(ui) == "bo"
        for text, expected in (("since:2026-03-02T10:30Z jam", "fay eve"), ('tenant="Acme Ltd" next:approve', "cy")):
            await filter_by(ui, text)
            assert listed(ui) == expected
        await filter_by(ui, "tennant=acme")
        assert "Did you mean 'tenant'?" in ui.screen.panes.threads.empty_notice
        await filter_by(ui, "since:6M")
        assert any("6m or 6mo" in notice.message for notice in ui.app._notifications)
        await ui.press("escape")
        assert len(ui.screen.panes.threads.items) == 8


async def test_columns_orders_and_a_thread_that_arrives(shop):
    async with opened(shop) as ui:
        await ui.press("1", "comma")
        assert (listed(ui), "ann" in ui.cursor("#threads")) == ("ann bo cy dan eve fay gus hal", True)
        await ui.press("C")
        assert "acme, zeta" in ui.text("#keys") or "zeta, acme" in ui.text("#keys")
        assert API_KEY not in ui.text("#keys")
        await ui.press("j", "space", "j", "space", "escape")
        assert ui.lines("#threads")[1].split()[1:3] == ["tenant", "user_id"]
        assert ui.lines("#threads")[3].split()[1:3] == ["acme", "4711"]
        await ui.press(*["comma"] * 3)
        assert listed(ui) == "gus fay bo cy hal eve dan ann"
        await ui.press("comma", "comma")
        assert listed(ui) == "eve fay gus dan bo ann cy hal"
        await filter_by(ui, "release=v1")
        with saver_at(shop) as saver:
            run = Shop(saver).run
            run("ivy", "2026-03-04T09:00", "buy tea", tenant=HOSTILE, user_id=1, release="v1")
            run("ann", "2026-03-04T10:00", "buy jam", release="v2")
        await ui.until(lambda: listed(ui) == "ivy dan bo")
        assert not has_controls(ui.text("#threads"))
