from tests.agents import ask, deep, shop
from tests.analysis.totals.test_quick_pass import taken_quickly


def test_tools_that_are_sent_together(db, lgi):
    ask(db, shop, "my order", "badarg recovers")
    assert taken_quickly(db) == {"t"}
    rows = lgi("stats", db, "--by", "tool", "--json").json
    assert {row["tool"]: (row["runs"], row["failures"]) for row in rows} == {
        "get_order": (3, 1),
        "get_policy": (1, 0),
        None: (0, 0),
    }


def test_a_subagents_tokens_are_its_tools(db, lgi):
    ask(db, deep, "two things")
    assert taken_quickly(db) == {"t"}
    rows = {row["tool"]: row for row in lgi("stats", db, "--by", "tool", "--json").json}
    assert (rows["task"]["runs"], rows["task"]["input_tokens"], rows[None]["input_tokens"]) == (2, 40, 40)
