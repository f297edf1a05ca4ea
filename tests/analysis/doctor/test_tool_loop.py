import pytest
from langchain_core.messages import AIMessage

from tests.analysis.doctor.chats import LIMIT, Form, alarms, answer, calling, in_every_form, of_rule, play

RULE = "tool-loop"
REPLY = AIMessage("That is all")
ERROR = "Error: table sales needs a catalog name"
WORDINGS = ["refund policy", "policy on refunds", "refunds policy 2024", "rules for refunds", "refunds allowed when"]


def rounds(answers, args=lambda n: {"sql": f"select {n}"}, name="query"):
    return [
        step
        for n, said in enumerate(answers)
        for step in (calling(name, f"{name}{n}", **args(n)), answer(f"{name}{n}", said))
    ]


@in_every_form
def test_changing_arguments_and_one_error_until_the_limit(db, form):
    loop, stop = play(db, form, ("Total?", *rounds([ERROR] * 5), LIMIT))
    assert (loop.rule, loop.severity, loop.inferred, bool(loop.ns)) == (RULE, "warning", True, form.is_nested)
    assert loop.path == f"{form.channel}[{2 * form.earlier_turns + 2}]"
    for words in ("'query' was called 5 times", "until the run stopped", "the node 'tools'", ERROR):
        assert words in loop.message
    assert "tool loop" in stop.message


@in_every_form
@pytest.mark.parametrize("args", [lambda n: {"page": n}, lambda n: {}], ids=["numbered", "with a cursor of its own"])
def test_paging_is_quiet(db, form, args):
    assert play(db, form, ("List them", *rounds([f"rows of page {n}" for n in range(8)], args), REPLY)) == []


def test_paging_that_reaches_the_limit_is_no_loop(db):
    steps = rounds([f"rows of page {n}" for n in range(8)], lambda n: {"page": n})
    assert [found.rule for found in play(db, Form(), ("List them", *steps, LIMIT))] == ["unfinished"]


@pytest.mark.parametrize(
    "steps",
    [
        rounds([ERROR] * 4),
        rounds(
            [f"Error: no column 'c{'x' * n}' (request {n}3f9a21bc)" for n in range(5)],
            lambda n: {"column": f"c{'x' * n}"},
        ),
        rounds(['{"error": "rate limited"}'] * 5),
        rounds([f"No results found for '{words}'" for words in WORDINGS], lambda n: {"q": WORDINGS[n]}),
        rounds(["[]"] * 5, lambda n: {"q": WORDINGS[n]}),
        rounds(["The same three articles. " * 20] * 5, lambda n: {"q": WORDINGS[n]}),
        rounds([[{"type": "text", "text": ERROR}]] * 4),
    ],
)
def test_a_model_that_got_nowhere_and_gave_up(db, steps):
    assert [rule for rule, _ in alarms(play(db, Form(), ("Find it", *steps, REPLY)))] == [RULE]


def test_another_tool_between_the_tries_hides_nothing_unless_it_has_news(tmp_path):
    def mixed(others):
        pairs = rounds([ERROR] * 6), rounds(others, lambda n: {"schema": n}, "tables")
        return [step for n in range(0, 12, 2) for each in pairs for step in each[n : n + 2]]

    assert "select 5" in str(alarms(play(tmp_path / "a", Form(), ("Total?", *mixed(["sales"] * 6), REPLY))))
    assert play(tmp_path / "b", Form(), ("Total?", *mixed(list("abcdef")), REPLY)) == []


def test_an_earlier_turns_loop_still_shows(db):
    found = play(db, Form(), ("Total?", *rounds([ERROR] * 3), LIMIT), ("Never mind", REPLY))
    assert [(each.severity, each.step) for each in of_rule(found, RULE)] == [("warning", 2)]


@pytest.mark.parametrize(
    "steps",
    [
        *(
            rounds([said] * 9, lambda n: {"to": f"user{n}@example.com"})
            for said in ("ok", "Email sent.", "", "null", "in stock", "No errors found", '{"error": null}', "好的")
        ),
        rounds(["Reflection recorded"] * 5, lambda n: {"thought": WORDINGS[n]}),
        rounds([ERROR, ERROR, ERROR, "42"]),
        rounds(["Not found"] * 4 + ["here it is"]),
        rounds([f"Sent to user{n}" for n in range(6)], lambda n: {"to": f"user{n}"}),
        rounds(["10%", "50%", "90%", "done"], lambda n: {"job": 1}),
    ],
)
def test_doing_a_job_many_times_or_getting_there_is_quiet(db, steps):
    assert play(db, Form(), ("Do it", *steps, REPLY)) == []


@pytest.mark.parametrize(
    "steps",
    [
        rounds(["No matches"] * 6, lambda n: {"name": f"Person {'abcdef'[n] * 3}son"}),
        rounds([f"Error: order {n} not found" for n in range(6)], lambda n: {"order": n}),
        rounds(["pending"] * 4 + ["ready"], lambda n: {"job": 1}),
    ],
)
def test_what_may_be_a_list_or_polling_is_info(db, steps):
    assert [(found.rule, found.severity) for found in play(db, Form(), ("Do it", *steps, REPLY))] == [(RULE, "info")]


def test_a_new_time_in_each_answer_is_no_news(db):
    steps = rounds([f"Nothing new at 2026-01-01T10:00:0{n}Z" for n in range(4)], lambda n: {})
    assert [rule for rule, _ in alarms(play(db, Form(), ("Well?", *steps, REPLY)))] == [RULE]


def test_one_answer_in_separate_turns_or_to_calls_made_together_is_quiet(tmp_path):
    assert (
        play(
            tmp_path / "a", Form(), *((f"Try {n}", calling("query", n, n=n), answer(n, ERROR), REPLY) for n in range(6))
        )
        == []
    )
    together = AIMessage("", tool_calls=[calling("query", n, n=n).tool_calls[0] for n in range(6)])
    assert play(tmp_path / "b", Form(), ("Try all", together, [answer(n, ERROR) for n in range(6)], REPLY)) == []
