import json
import shutil

import make_corpus
import more_scenarios
import pytest

from inspector import Inspector
from inspector.codec.plain import to_plain
from tests.helpers import CORPUS, drop_task_path, sql, thread_in, write_scenario
from tests.releases import needs_current

JS_EXTRAS = CORPUS / "js-extras.sqlite"


def last_tasks(thread):
    return thread.step(thread.head()).tasks


@pytest.mark.parametrize("has_task_path", [True, False])
def test_functional_tasks_are_named_with_their_results(demo_copy, has_task_path):
    if not has_task_path:
        drop_task_path(demo_copy)
    results = {task.name: to_plain(task.updates[0].value) for task in last_tasks(thread_in(demo_copy, "trip-planner"))}
    assert results.keys() == {"planner", "understand", "find_sights", "price_hotel"}
    assert (results["price_hotel"], results["understand"]["city"]) == (1083, "京都")


def test_nested_js_tasks_are_named():
    tasks = last_tasks(thread_in(JS_EXTRAS, "calls"))
    assert sorted(task.name for task in tasks) == ["double"] * 4 + ["quadruple"] * 2 + ["total"]


def test_an_emptied_js_channel_triggers_nothing():
    history = list(Inspector(JS_EXTRAS).history("graph"))
    assert [step.next for step in history] == [["inner"], ["deferred"], ["join"], ["a", "b"], ["__start__"]]
    assert history[0].tasks[0].interrupts == ["Go?"]


def test_a_task_whose_name_is_in_no_row_is_unknown(db):
    names = [task.name for task in last_tasks(thread_in(write_scenario(db, more_scenarios.nested_calls)))]
    assert sorted(names) == ["?"] * 4 + ["quadruple"] * 2 + ["total"]


@needs_current
def test_an_error_handler_is_named(db):
    tasks = last_tasks(thread_in(write_scenario(db, more_scenarios.error_handler)))
    assert [(task.name, task.outcome) for task in tasks] == [("risky", "failed"), ("__error_handler__risky", "done")]


def test_answers_are_kept_beside_the_question(db):
    thread = thread_in(write_scenario(db, more_scenarios.asks_twice))
    (task,) = thread.snapshot(thread.head()).scheduled
    assert ([*map(to_plain, task.questions)], [*map(to_plain, task.answers)]) == (["second?"], ["a"])


def test_a_run_saved_on_exit_names_its_nodes_in_order(db):
    thread = thread_in(write_scenario(db, make_corpus.saved_on_exit))
    step = thread.step(thread.head())
    assert (step.ran, step.spans_steps, step.seconds) == (["__start__", "parse", "process", "format"], True, None)


def test_an_old_plain_edge_has_no_name_until_it_finishes():
    with Inspector(CORPUS / "data/langgraph-0.2.76.sqlite") as inspector:
        assert inspector.show("error").next == ["?"]
        assert inspector.show("error_then_retry", 1).next == ["fetch"]
        assert {t.thread_id: t.status_inferred for t in inspector.threads()}.items() >= {
            ("chat", True),
            ("error", False),
        }


def test_the_oldest_schema_has_timestamp_ids_and_no_writes(db):
    shutil.copyfile(CORPUS / "data/langgraph-0.1.19.sqlite", db)
    sql(db, "DROP TABLE writes")
    assert Inspector(db).diff("pipeline").changes[0].nodes == ["format"]

    sql(db, "ALTER TABLE checkpoints DROP COLUMN metadata")
    rows = sql(db, "SELECT thread_ts, checkpoint FROM checkpoints WHERE thread_id = 'pipeline' ORDER BY 1")
    for second, (old_id, blob) in enumerate(rows):
        new_id, body = f"2024-02-01T10:00:0{second}+00:00", json.loads(blob)
        del body["id"]
        sql(
            db,
            "UPDATE checkpoints SET thread_ts = ?, checkpoint = ? WHERE thread_ts = ?",
            new_id,
            json.dumps(body),
            old_id,
        )
        sql(db, "UPDATE checkpoints SET parent_ts = ? WHERE parent_ts = ?", new_id, old_id)
    history = list(Inspector(db).history("pipeline", values=True))
    assert [step.ran for step in history[:3]] == [["format"], ["process"], ["parse"]]
    assert (history[0].step, history[0].values["output"]) == (None, "结果=42")
    assert Inspector(db).threads()[-1].thread_id == "pipeline"
