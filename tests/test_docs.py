"""The docs name every command, flag, key and public name, and their examples run."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import inspector
from inspector.tui.app import InspectorApp
from inspector.tui.screens.main import MainScreen
from scripts import command_reference
from tests.releases import IS_CURRENT

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PYTHON_API = (ROOT / "docs/python.md").read_text()


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_page_of_commands_is_as_the_code_has_them():
    assert command_reference.PAGE.read_text() == command_reference.reference(), "python -m scripts.command_reference"


def test_every_public_name_is_in_the_reference():
    names = [*inspector.__all__, *(name for name in dir(inspector.Inspector) if not name.startswith("_"))]
    assert [name for name in names if not re.search(rf"`[\w\[]*\b{name}\b", PYTHON_API)] == []


def test_every_key_is_in_the_manual():
    manual = (ROOT / "docs/tui.md").read_text()
    names = {
        "right_square_bracket": "]",
        "left_square_bracket": "[",
        "right_curly_bracket": "}",
        "left_curly_bracket": "{",
        "right_parenthesis": ")",
        "left_parenthesis": "(",
        "plus": "+",
        "less_than_sign": "<",
        "greater_than_sign": ">",
        "question_mark": "?",
        "exclamation_mark": "!",
        "shift+tab": "tab",
    }
    keys = [binding.key.split(",")[0] for binding in (*MainScreen.BINDINGS, *InspectorApp.BINDINGS)]
    assert [key for key in keys if f"`{names.get(key, key)}`" not in manual] == []


def test_the_readme_lists_every_page():
    table = PAGES[0].read_text().partition("\n## Docs\n")[2]
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in table] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_reach_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, demo, lgi, tmp_path, monkeypatch):
    text = page.read_text()
    assert text.startswith("# ")
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(demo, "agent.sqlite")
    for language, block in re.findall(r"```(python|sh)\n(.*?)```", text, re.DOTALL):
        if language == "python" and (IS_CURRENT or "DeltaChannel" not in block):
            exec(block, {})
        for row in re.findall(r"^lgi (.*)", block, re.MULTILINE):
            assert lgi(*shlex.split(row, comments=True)).status == (1 if "# exits 1" in row else 0), row
