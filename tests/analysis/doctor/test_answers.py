"""Many findings of one kind do not bury another, and a clean bill says what it covers."""

import make_corpus
import pytest
from langchain_core.messages import AIMessage
from make_corpus import Log, chain, note
from more_scenarios import run

import inspector
from tests.analysis.doctor.chats import Form, Refused, play
from tests.helpers import on, saver_at, write_values
from tests.releases import needs_current
from tests.tui.driver import opened


def failing(error):
    def node(_):
        raise error

    return chain(Log, fetch=node)


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    path = tmp_path_factory.mktemp("crowded") / "agent.sqlite"
    with saver_at(path) as saver:
        run(failing(KeyError("the odd one")), saver, on("odd"), ignoring=[KeyError])
        for number in range(12):
            run(failing(ValueError(f"no order {number}")), saver, on(f"order-{number}"), ignoring=[ValueError])
        for number in range(40):
            make_corpus.waiting(saver, on(f"waits-{number}"))
    return path


def test_text_groups_a_kind_and_json_has_them_all(crowded, lgi):
    text = lgi("doctor", crowded).out
    assert "• interrupted  40 findings in 40 threads" in text
    assert "… and 37 more, in 'waits-36', 'waits-35', 'waits-34' and 34 more. --json lists them all." in text
    assert (text.count("Send it?"), text.count("Fix: Answer"), len(text.splitlines()) < 30) == (3, 1, True)
    assert len(lgi("doctor", crowded, "--json").json) == 53


def test_the_error_that_differs_is_among_the_examples(crowded, lgi):
    assert "the odd one" in lgi("doctor", crowded).out


async def test_the_tui_folds_a_kind_and_opens_any_of_it(crowded):
    async with opened(crowded, size=(80, 24)) as ui:
        await ui.press("D")
        assert "failed  13 findings in 13 threads" in ui.text("#findings")
        assert "See: lgi show" in ui.text("#evidence")
        await ui.press("G")
        assert ui.cursor("#findings").startswith("▸ … and 37 more")
        await ui.press("enter")
        assert ui.cursor("#findings").startswith("waits-36")
        await ui.press("h")
        assert "37 more" in ui.text("#findings")
        await ui.press("l", "G", "enter")
        assert "waits-0" in ui.cursor("#threads")


async def test_the_tui_says_what_was_checked(db):
    async with opened(write_values(db, "a")) as ui:
        await ui.press("D")
        assert "Checked 1 thread" in ui.text("#findings")


async def test_the_tui_says_that_the_file_is_truncated(crowded, db):
    db.write_bytes(crowded.read_bytes()[:100_000])
    async with opened(db, size=(80, 24)) as ui:
        assert "truncated file" in ui.text("#header")
        assert "waits-" in ui.text("#threads")


def test_nothing_wrong_says_what_was_checked_and_what_could_not_be(db, lgi):
    write_values(write_values(db, "a", "b"), "c", thread="other")
    _, checked, unchecked = lgi("doctor", db).out.splitlines()
    assert checked.startswith("Checked 2 threads against")
    assert "7 checkpoints and their writes" in checked
    assert unchecked.startswith("Not checked:")
    assert "prompts" in unchecked
    assert "1 thread against" in lgi("doctor", db, "other").out
    assert lgi("doctor", db, "--json").out == "[]\n"


@needs_current
def test_steps_that_were_never_saved_were_not_checked(db, lgi):
    with saver_at(db) as saver:
        run(chain(Log, a=note("a")), saver, on("t"), durability="exit")
    assert "Not checked: steps of 1 thread" in lgi("doctor", db).out


def test_a_recording_leaves_less_unchecked(db, lgi):
    with inspector.record(db):
        chain(Log, a=note("a")).compile().invoke({"log": []})
    text = lgi("doctor", db).out
    assert ("the recorded calls" in text, "prompts" in text) == (True, False)


def test_a_failure_stays_after_its_cause_and_out_of_the_group_of_others(db, lgi):
    play(db, Form(), ("Hi", AIMessage("")), ("Well?", Refused("contents.parts must not be empty")))
    with saver_at(db) as saver:
        for number in range(4):
            run(failing(ValueError(f"no order {number}")), saver, on(f"order-{number}"), ignoring=[ValueError])
    titles = [row.split()[1:3] for row in lgi("doctor", db).out.splitlines() if row.startswith("✗")]
    assert titles == [["failed", "4"], ["suspect-message", "t"], ["failed", "t"]]
