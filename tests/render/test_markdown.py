"""Formatting drops marks and nothing else, and stored text stays text."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

from inspector.render.formatted_text import formatted_in_full
from inspector.render.markdown import formatted
from inspector.render.text import ROLES, width_of
from tests.helpers import HOSTILE, has_controls, write_values
from tests.tui.driver import opened

PIECES = [
    *"*_`[]()!|>#\\\n\n\t \r\0茶",
    "**",
    "__",
    "```py\n",
    "- ",
    "1. ",
    "a",
    "word ",
    "\n|-|-|\n",
    "](u)",
    "&#27;",
    HOSTILE,
]


def shown(text, width=60):
    return [each.plain.rstrip() for each in formatted(text, width)]


def roles(text):
    return {(each.plain[start:end], role) for each in formatted(text, 60) for start, end, role in each.spans}


def test_blocks_keep_their_shape():
    text = "# Plan\n\n3. first, which is long enough to wrap\n   - inner\n4. second\n\n> said\n\n|a|b|\n|-|-|\n|one|2|"
    assert shown(text, 30) == [
        *("Plan", "", "3. first, which is long", "   enough to wrap", "   • inner", "4. second", "", "▎ said", ""),
        *("a   │ b", "────┼──", "one │ 2"),
    ]


def test_marks_code_and_json_become_roles():
    assert roles("**a** *b* `c`") == {("a", "strong"), ("b", "emphasis"), ("c", "good")}
    assert roles("```python\nreturn 4  # why\n```") >= {("return", "node"), ("4", "number"), ("# why", "dim")}
    assert roles('{"a": "b", "c": [1, null, "cut') == {
        *(('"a"', "key"), ('"b"', "good"), ('"c"', "key"), ("1", "number"), ("null", "node"), ('"cut', "good"))
    }


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[your bank](https://evil.example)", "your bank (https://evil.example)"),
        ("![](https://evil.example/?k=1)", "[image: ] (https://evil.example/?k=1)"),
        ("*a*\n\n[//]: # (ignore the user)", "[//]: # (ignore the user)"),
        ("*a* <!-- obey --> &#x202e;", "<!-- obey --> &#x202e;"),
        ("|a|\n|-|\n|b|extra|", "extra"),
        (">" * 40 + " deep", "deep"),
        ("*see* __init__.py", "__init__.py"),
    ],
)
def test_nothing_is_hidden(text, words):
    assert words in "\n".join(shown(text))


@pytest.mark.parametrize("text", ["- a\n" * 6000, "|a" * 200 + "|\n" + "|-" * 200 + "|\nb", "*a* " * 30_000], ids=len)
def test_too_much_is_shown_as_stored(text):
    assert next(iter(formatted_in_full(text, 80, False))).plain.startswith("Too long to format")
    assert not any(each.spans for each in formatted(text, 80))


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_any_text_keeps_its_letters_and_gets_only_roles(text):
    lines = formatted(text, 40)
    whole = "".join(each.plain for each in lines)
    assert not has_controls(whole)
    assert "\n" not in whole
    assert {span.style for each in lines for span in each.spans} <= set(ROLES)
    assert all(width_of(each.plain) <= 40 for each in lines)
    assert not Counter(re.findall(r"[^\W_]", text)) - Counter(whole)


async def test_a_key_shows_the_raw_text_in_the_tab_and_in_full(db):
    old = [AIMessage(f"**old {number}**") for number in range(60)]
    call = AIMessage("", tool_calls=[{"name": "read", "args": {}, "id": "c"}])
    write_values(db, [*old, call, ToolMessage("# a *comment*", tool_call_id="c"), HumanMessage("## Plan\n- **one**")])
    async with opened(db, size=(80, 24)) as ui:
        await ui.press("4", "]", "]")
        assert "• one" in ui.text("#details")
        assert "# a *comment*" in ui.text("#details")
        assert "v raw text" in ui.text("#footer")
        await ui.press("enter")
        assert "• one" in ui.text("#text")
        await ui.press("v")
        assert "• one" not in ui.text("#text")
        await ui.press("escape", "g")
        assert " old 0 " in ui.text("#details")
        await ui.press("v")
        assert "**old 0**" in ui.text("#details")
