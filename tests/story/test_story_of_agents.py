"""One conversation with a real agent, saved plainly and recorded, in the terminal, the TUI and the page."""

import re
from contextlib import suppress

import pytest
from langchain.agents.middleware import ModelCallLimitMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import inspector
from inspector.api.source import open_source
from inspector.api.stats import stats
from inspector.api.story import Story
from inspector.api.timeline import timeline_rows
from tests.agents import deep, shop
from tests.export.test_export import Tags
from tests.helpers import on, saver_at
from tests.story.test_rows import rows
from tests.tui.driver import opened

DECISIONS = Command(resume={"decisions": [{"type": "approve"}, {"type": "reject"}]})


def converse(saver):
    def say(agent, thread, *inputs):
        for each in inputs:
            with suppress(TimeoutError):
                agent.invoke({"messages": [("user", each)]} if isinstance(each, str) else each, on(thread))

    say(shop(saver, [ModelCallLimitMiddleware(run_limit=9)]), "ann", "badarg recovers", "refund", DECISIONS, "thanks")
    say(shop(saver), "paused", "refund")
    say(deep(saver), "deep", "two cells", "toolerr")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "plain.sqlite"
    with saver_at(path) as saver:
        converse(saver)
    return path


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("story") / "recorded.sqlite"
    with inspector.record(path):
        converse(InMemorySaver())
    return path


@pytest.fixture(params=["plain", "recorded"])
def either(request):
    return request.getfixturevalue(request.param)


def test_history_reads_like_the_run(either, lgi):
    told = [row.split(" ", 2)[2] for row in rows(lgi("history", either, "ann")) if row[0] in "●‖"]
    starts = [
        "user badarg recovers",
        "model → get_order(id=0)",
        "get_order() ✗ Error invoking tool",
        'model → get_order(order_id="A1")',
        "get_order() ← A1 was delivered",
        "model That is all.",
        "user refund",
        'model → refund(order_id="A1") refund(order_id="B2")',
        "HumanInTheLoop.after_model refund? approve, reject",
        "refund() ← refunded",
    ]
    assert [row[: len(start)] for row, start in zip(told, starts, strict=False)] == starts
    assert "2 steps changed only thread_model_call_count" in lgi("history", either, "ann").out


@pytest.mark.parametrize(("thread_id", "turns"), [("ann", 3), ("deep", 2)])
def test_the_turns_tokens_add_up_to_the_threads(either, thread_id, turns):
    source = open_source(either)
    story = Story(source.thread(thread_id))
    starts = [key for key in story.thread.keys("") if story.kind(key) == "input"]
    assert [row.key for row in timeline_rows(story.thread, "", story) if row.is_turn] == starts[::-1]
    counted = [story.turn(start).input_tokens for start in starts]
    assert (len(counted), sum(counted)) == (turns, sum(node.input_tokens for node in stats(story.thread)))
    source.close()


async def test_it_opens_on_the_failure_inside_the_subagent_with_its_cause(recorded):
    async with opened(recorded, "deep", size=(80, 24)) as ui:
        assert ui.cursor("#timeline").startswith("┆ ✗ web_search() TimeoutError")
        assert ui.text("#footer").split()[:4] == ["r", "retry", "d", "debug"]
        await ui.until(lambda: ui.screen.query_one("#cause").display)
        assert re.fullmatch(r" ✗ The tool call web_search.*TimeoutError: search API timed out\. *", ui.text("#cause"))
        await ui.press("g", "x", "x")
        assert ui.cursor("#timeline").startswith("┆ ✗ web_search()")


async def test_it_opens_on_the_question(plain):
    async with opened(plain, "paused") as ui:
        assert 'approve? refund(order_id="A1")' in ui.cursor("#timeline")
        assert ui.text("#footer").split()[:2] == ["a", "answer"]
        await ui.until(lambda: "for a decision on refund" in ui.text("#cause"))


async def test_jumps_reach_into_folded_turns(plain):
    async with opened(plain, "ann") as ui:
        await ui.press("z")
        folded = [row for row in ui.lines("#timeline") if "▸" in row]
        assert [re.search(r"\d ([a-z ]+) ─+ .* (\d+) tokens", row).groups() for row in folded] == [
            ("badarg recovers", "36"),
            ("refund", "24"),
            ("thanks", "24"),
        ]
        await ui.press("x")
        assert "get_order() ✗ Error" in ui.cursor("#timeline")
        await ui.press("right_parenthesis")
        assert 'get_order(order_id="A1")' in ui.cursor("#timeline")
        assert "(/) tool call" in ui.text("#footer")
        await ui.press("right_curly_bracket", "l", "j")
        assert "user refund" in ui.cursor("#timeline")
        await ui.press("x")
        assert "approve, reject" in ui.cursor("#timeline")


def test_the_page_tells_the_same_story_with_prompts_and_the_graph(recorded, tmp_path, lgi):
    lgi("export", recorded, "deep", "--out", tmp_path / "a.html")
    html = (tmp_path / "a.html").read_text()
    text = Tags(html).text
    for words in ("two cells", "← Found it.", "96 tokens", "↳ subagent researcher", "as recorded", "system  Study."):
        assert words in text
    assert set(re.findall('href="#([^"]+)"', html)) <= set(re.findall(' id="([^"]+)"', html))
    assert html.count("<details") == html.count("</details>")
