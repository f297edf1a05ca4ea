"""What `lgi history` says of graphs that are not agents, and of conversations kept in each way."""

import operator
import re
from typing import Annotated, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph import MessagesState
from langgraph.types import Command, interrupt
from make_corpus import chain

from inspector.api.source import open_source
from inspector.api.story import Story
from inspector.api.timeline import timeline_rows
from inspector.render.steps import Columns, step_facts, task_story
from inspector.render.story import clause, fitted
from inspector.render.text import width_of
from tests.helpers import CORPUS, HOSTILE, Box, has_controls, on, saver_at, write_values

FIGURES = re.compile(r"\s+[\d.]+ [kM]?B(\s+[-+][\d.]+k?)?(\s+<?[\d.]+m?s)?\s+\w{8}$")


def rows(result):
    """Without the sizes, times and ids."""
    assert result.status == 0
    return [" ".join(FIGURES.sub("", row).split()) for row in result.out.splitlines()[1:]]


def reply(text, tokens=100, model="mine", **more):
    usage = {"input_tokens": tokens - 1, "output_tokens": 1, "total_tokens": tokens}
    return AIMessage(text, usage_metadata=usage, response_metadata={"model_name": model}, **more)


@pytest.mark.parametrize(
    ("before", "after", "told"),
    [
        (0.4, 0.9, "value 0.4 → 0.9"),
        ("draft", None, 'value "draft" → None'),
        ({"plan": {"day": 1, "why": "x" * 99}}, {"plan": {"day": 2, "why": "x" * 99}}, "value.plan.day 1 → 2"),
        (["a" * 99], ["a" * 99, "b", "c"], 'value + "b", "c"'),
        ({"a": 1, "b": 2}, {"a": 1}, "value.b removed"),
        ("word " * 50 + "costs 100 USD", "word " * 50 + "costs 80 USD", 'value → "…80 USD"'),
        ("x" * 2000, "x" * 1000, "value 2.0 kB → 1.0 kB"),
    ],
    ids=["number", "none", "field", "items", "removed", "text", "cut text"],
)
def test_a_row_shows_the_change_itself(db, lgi, before, after, told):
    assert rows(lgi("history", write_values(db, before, after), "t"))[-1] == f"● 2 n2 {told}"


def test_steps_that_changed_nothing_fold_into_one_line(db, lgi):
    write_values(db, 1, 1, 1, 1, 2, 2)
    assert rows(lgi("history", db, "t"))[3:] == ["○ 4 ▸ 3 steps changed nothing", "● 5 n5 value 1 → 2", "○ 6 n6"]
    assert "--all" in lgi("history", db, "t").err
    assert rows(lgi("history", db, "t", "--all"))[3:6] == ["○ 2 n2", "○ 3 n3", "○ 4 n4"]


def test_a_fork_is_never_folded_away(db, lgi):
    with saver_at(db) as saver:
        graph = chain(Box, **{f"n{n}": lambda _: None for n in range(1, 5)}).compile(checkpointer=saver)
        graph.invoke({"value": 1}, on("t"))
        graph.update_state(list(graph.get_state_history(on("t")))[2].config, {"value": 2})
    told = rows(lgi("history", db, "t"))
    assert told[2:5] == ["○ 2 ▸ 2 steps changed nothing", "├─○ 4 ▸ 2 steps changed nothing", "● 3 edit value 1 → 2"]


def test_a_question_keeps_its_answer_and_a_retry_its_error(db, lgi):
    tries = iter([ValueError("no luck")])

    def flaky(_):
        for error in tries:
            raise error
        return {"other": "ok"}

    with saver_at(db) as saver:
        graph = chain(Box, ask=lambda _: {"value": interrupt({"question": "Ship it?"})}, flaky=flaky)
        graph = graph.compile(checkpointer=saver)
        graph.invoke({"value": 0}, on("t"))
        assert rows(lgi("history", db, "t"))[-1] == "‖ ask asks Ship it?"
        with pytest.raises(ValueError, match="no luck"):
            graph.invoke(Command(resume="yes"), on("t"))
        assert rows(lgi("history", db, "t"))[-1] == "✗ flaky ValueError: no luck"
        graph.invoke(None, on("t"))
    assert rows(lgi("history", db, "t"))[2:] == [
        '‖ 1 ask asks Ship it? answered "yes" value 0 → "yes"',
        '✗ 2 flaky failed earlier: ValueError: no luck other = "ok"',
    ]


class Appended(TypedDict):
    chat: Annotated[list, operator.add]


@pytest.mark.parametrize(
    ("schema", "channel", "said"),
    [
        (MessagesState, "messages", "Hello"),
        (MessagesState, "messages", [("user", "Hello")]),
        (Appended, "chat", [{"role": "user", "content": [{"type": "text", "text": "Hello"}]}]),
        (Appended, "chat", [HumanMessage("Hello")]),
    ],
)
def test_the_users_words_in_any_spelling(db, lgi, schema, channel, said):
    with saver_at(db) as saver:
        graph = chain(schema, model=lambda _: {channel: [AIMessage("Hi\n\nthere")]}).compile(checkpointer=saver)
        graph.invoke({channel: said}, on("t"))
    assert rows(lgi("history", db, "t"))[1:] == ["● 0 user Hello", "● 1 model Hi there"]


def test_a_trimmed_conversation_says_so(db, lgi):
    def trim(state):
        return {"messages": [RemoveMessage(message.id) for message in state["messages"][:2]]}

    with saver_at(db) as saver:
        chain(MessagesState, trim=trim).compile(checkpointer=saver).invoke({"messages": ["a", "b", "c"]}, on("t"))
    assert rows(lgi("history", db, "t"))[-1] == "● 1 trim removed 2 messages"


@pytest.fixture
def priced(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool.lgi.prices]\nmine = { input = 1000, output = 1000 }")
    monkeypatch.chdir(tmp_path)


@pytest.mark.usefixtures("priced")
@pytest.mark.parametrize("durability", ["sync", "exit"])
def test_a_turn_counts_its_own_replies_once(db, lgi, durability):
    """The subgraph is given the earlier replies, and hands all of them back."""
    replies = iter([reply("one", 100), reply("two", 250), reply("three", 400, model="unheard-of")])
    inner = chain(MessagesState, model=lambda _: {"messages": [next(replies)]}).compile()
    with saver_at(db) as saver:
        graph = chain(MessagesState, agent=inner).compile(checkpointer=saver)
        for words in ("first", "second", "third"):
            graph.invoke({"messages": [("user", words)]}, on("t"), durability=durability)
    told = rows(lgi("history", db, "t"))
    totals = [re.search(r"\d+ tokens.*", row)[0] for row in told if row.startswith("▾")]
    assert totals == ["100 tokens · ≈$0.10", "250 tokens · ≈$0.25", "400 tokens"]
    assert [
        word for row in told for word in row.split() if word.isalpha() and word not in ("user", "agent", "tokens")
    ] == [*("first", "one", "second", "two", "third", "three")]


def test_a_wrong_price_costs_only_the_costs(db, lgi, tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool.lgi.prices]\nmine = 3")
    monkeypatch.chdir(tmp_path)
    with saver_at(db) as saver:
        graph = chain(MessagesState, model=lambda _: {"messages": [reply("Hi")]}).compile(checkpointer=saver)
        graph.invoke({"messages": "Hello"}, on("t"))
    result = lgi("history", db, "t")
    assert rows(result)[0].endswith("100 tokens")
    assert "Costs are left out" in result.err


def test_stored_text_stays_text(db, lgi):
    call = {"name": HOSTILE, "args": {HOSTILE: HOSTILE}, "id": "1"}
    with saver_at(db) as saver:
        nodes = {"model": lambda _: {"messages": [AIMessage(HOSTILE, tool_calls=[call])]}}
        graph = chain(MessagesState, **nodes, ask=lambda _: interrupt(HOSTILE)).compile(checkpointer=saver)
        graph.invoke({"messages": HOSTILE}, on("t"))
    out = lgi("history", db, "t").out
    assert (has_controls(out), out.count("[/INST]") >= 3) == (False, True)


@pytest.mark.parametrize("path", sorted((CORPUS / "data").glob("*.sqlite")), ids=lambda path: path.stem)
def test_every_step_of_every_release_is_in_a_row_that_fills_its_width(path):
    source = open_source(path)
    for listed in source.database.threads():
        story = Story(source.thread_with_id(listed.thread_id))
        for ns in story.thread.history.trees:
            facts = {key: step_facts(story, key) for key in story.thread.keys(ns)}
            shown = timeline_rows(story.thread, ns, story)
            assert {key for row in shown for key in row.members or [row.key]} == facts.keys()
            for row, width in ((row, width) for row in shown for width in (30, 48, 120)):
                columns = Columns(width, max(len(each.rails) for each in shown), 3, 10)
                if row.task:
                    pieces = columns.task(row, task_story(story, row))
                elif row.is_turn:
                    pieces = columns.turn(row, facts[row.key], story.turn(row.key))
                elif row.members:
                    pieces = columns.minor(row, [facts[key] for key in row.members])
                else:
                    pieces = columns.step(row, facts[row.key])
                assert width_of("".join(text for text, _ in pieces)) == width
    source.close()


@given(st.lists(st.tuples(st.text("ab 東\n", min_size=1, max_size=60), st.booleans()), max_size=6), st.integers(0, 90))
def test_clauses_fill_any_width_exactly(texts, width):
    pieces = fitted([clause((text, ""), is_aside=is_aside) for text, is_aside in texts], width)
    assert width_of("".join(text for text, _ in pieces)) == width
