"""Remapped keys and the remembered theme."""

import pkgutil

import pytest

from inspector.tui import keymap, screens
from inspector.tui.preferences import configured_keys
from tests.helpers import write_values
from tests.tui.driver import app_for, opened


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("XDG_CONFIG_HOME", "XDG_STATE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    (tmp_path / "lgi").mkdir()
    return tmp_path


def configure(home, text):
    (home / "lgi/config.toml").write_text(f"[keys]\n{text}")
    return configured_keys()


@pytest.mark.parametrize(
    ("typed", "keys"),
    [
        *((spelling, "ctrl+t") for spelling in ('"ctrl+t"', '"Ctrl-T"', '"^t"', '"C-t"', '" control+t "')),
        ('"shift+u"', "U"),
        ('"."', "full_stop"),
        ('"F2, ;"', "f2,semicolon"),
        ('["full_stop", 9, "Del"]', "full_stop,9,delete"),
    ],
)
def test_a_key_in_its_ordinary_spellings(home, typed, keys):
    assert configure(home, f"Next_Turn = {typed}") == ({"next-turn": keys}, [])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('next-trun = "u"', "Did you mean 'next-turn'"),
        ('next-turn = "pagedwon"', "Did you mean 'pagedown'?"),
        ("next-turn = true", "Write an id and its keys"),
        ('next-turn = "j"', "j is also the key of 'down'"),
        ('next-turn = "ctrl+i"', "tab is also the key of 'next-pane'"),
        ('copy-result = "v"', "v is also the key of 'read-result'"),
        ('palette = ":"', "It also works while you type"),
        ("next-turn = ", "is not valid TOML"),
    ],
)
def test_what_is_wrong_is_left_out_and_named(home, text, said):
    keys, (problem,) = configure(home, text)
    assert keys == {}
    assert said in problem
    assert "config.toml" in problem


def test_a_key_that_is_left_out_takes_its_usual_one_back(home):
    keys, problems = configure(home, 'next-turn = "m"\nmark = "j"')
    assert (keys, len(problems)) == ({}, 2)


def test_every_screen_is_checked_and_every_key_has_an_id():
    listed = {module.__name__.rpartition(".")[2] for module in keymap.SCREEN_MODULES}
    assert {module.name for module in pkgutil.iter_modules(screens.__path__)} - listed == {"base", "palette"}
    assert all(binding.id for together in keymap._active_together() for binding in together)


async def test_swapped_keys_work_and_are_shown(home, db, lgi):
    configure(home, 'down = "u"\nreplay = "ctrl+t"\nnonsense = "x"')
    (home / "pyproject.toml").write_text('[tool.lgi.keys]\ndown = "k"\nup = "j"')
    async with opened(write_values(db, 1, 2, 3), preferences=True) as ui:
        await ui.press("j", "j", "k", "u")
        assert ui.cursor("#timeline").startswith("● 2 n2")
        assert all(hint in ui.text("#footer") for hint in ("^t replay", "k/j move"))
        assert ["nonsense" in notice.message for notice in ui.app._notifications] == [True]
        await ui.press("question_mark")
        assert any(row.plain.split() == ["k", "Down", "down"] for row in ui.screen.view.items)
    assert lgi("audit", db).status == 0


async def test_the_theme_is_remembered(home, db, monkeypatch):
    async with opened(write_values(db, 1), preferences=True) as ui:
        await ui.press("t")
        await ui.app.workers.wait_for_complete()
    async with opened(db, preferences=True) as ui:
        assert ui.app.theme == "textual-light"
        assert ui.screen.styles.background.brightness > 0.5
    monkeypatch.setenv("TEXTUAL_THEME", "textual-dark")
    assert app_for(None, preferences=True).theme == "textual-dark"
    monkeypatch.delenv("TEXTUAL_THEME")
    (home / "lgi/theme").write_bytes(b"no such theme")
    assert app_for(None, preferences=True).theme == "textual-dark"
