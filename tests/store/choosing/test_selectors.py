"""Selectors choose the same threads on every store, and on every command."""

import json
import time
from contextlib import ExitStack, closing
from datetime import UTC, date, datetime, timedelta

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.sqlite import SqliteStore

from inspector import Inspector, InspectorError
from inspector.api import selection
from inspector.api.selector import parse_terms, selector_of
from inspector.store.opening import open_store
from inspector.store.postgres import choosing
from inspector.support.moments import moment_of
from tests.customers import API_KEY, write_shop
from tests.helpers import CORPUS, saver_at, sql
from tests.store.conftest import Database as Postgres

CHOSEN = {
    "user_id=4711": "bo ann",
    "user_id=47": "dan",  # it was resumed with no metadata
    "user_id=47 user_id=5": "eve dan",
    "tenant=acme": "gus bo ann",
    "tenant='Acme Ltd'": "cy",
    "tenant=acme release=v1": "bo ann",
    "release=v1": "dan bo ann",  # eve has moved on
    "vip=true": "ann",
    "vip=1": "bo",
    "score=2": "gus",
    "geo.city=Oslo": "cy",
    "tenant=nobody": "",
    "tenant=%' tenant=ü tenant={} tenant=1e999": "",
    "since:2026-03-02T10:30Z": "hal gus fay eve",
    "before:2026-03-02T10:30Z": "dan cy bo ann",
    "since:2026-03-02T00:00Z before:2026-03-03T00:00Z tenant=zeta": "fay eve dan",
    "since:0001-01-02T00:00Z before:9999-01-01T00:00Z status:done": "hal eve dan ann",
    "status:failed": "gus fay bo",
    "status:failed,interrupted": "gus fay cy bo",
    "status:failed tenant=acme since:2026-03-02T00:00Z": "gus",
    "next:approve": "cy",
    "next:charge next:approve": "gus fay cy bo",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.sqlite"
    with saver_at(path) as saver:
        write_shop(saver)
    return path


@pytest.fixture(scope="module", params=["file", "memory", "postgres", "mongodb"])
def anywhere(request, shop):
    with ExitStack() as stack:
        if request.param == "postgres":
            icu = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"
            database = Postgres(request.getfixturevalue("server"), icu)
            write_shop(stack.enter_context(database.saver()))
            yield database.url
        elif request.param == "mongodb":
            database = request.getfixturevalue("mongod").database("shop")
            write_shop(database.saver())
            yield database.url
        elif request.param == "memory":
            write_shop(saver := InMemorySaver())
            yield saver
        else:
            yield shop


@pytest.fixture
def in_tokyo(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


def ids(found):
    return " ".join(each["thread_id"] if isinstance(each, dict) else each.thread_id for each in found)


@pytest.mark.parametrize("in_small_pages", [False, True])
def test_each_store_chooses_the_same_threads(anywhere, in_small_pages, monkeypatch):
    if in_small_pages:
        monkeypatch.setattr(selection, "_BATCH", 2)
        for name in ("_FEW", "_FIRST_PAGE", "_LARGEST_PAGE", "_PAGES_A_STATEMENT"):
            monkeypatch.setattr(choosing, name, 1)
    with Inspector(anywhere) as db:
        for terms, expected in CHOSEN.items():
            selector, words = parse_terms(terms)
            assert (ids(selection.select_threads(db._now(), selector)), words) == (expected, []), terms
            assert ids(selection.select_threads(db._now(), selector, 2)).split() == expected.split()[:2], terms


def test_a_server_sends_only_the_threads_that_may_pass(anywhere):
    with closing(open_store(anywhere)) as store:
        for terms in ("user_id=4711", "since:2026-03-03T00:00Z"):
            sent = [row for page in store.candidates(parse_terms(terms)[0]) for row in page]
            assert len(sent) == (2 if isinstance(anywhere, str) else 8)


def test_the_doctor_and_sizes_of_a_selection_are_those_of_its_threads(anywhere):
    with Inspector(anywhere) as db:
        found = db.doctor(meta={"tenant": "acme"})
        assert found == [*db.doctor("gus"), *db.doctor("bo"), *db.doctor("ann")]
        sizes = db.sizes(status="failed")
        assert {each.thread_id for each in sizes.threads} == {"gus", "fay", "bo"}
        assert sum(sizes.breakdown.values()) == sum(
            db.sizes(each).threads[0].disk_bytes for each in ("gus", "fay", "bo")
        )


def test_a_selection_of_a_recording_has_only_its_own_calls_and_endings(recorded_demo):
    with Inspector(recorded_demo) as db:
        (failed,) = db.threads(status="failed")
        assert db.doctor(status="failed") == db.doctor(failed.thread_id)
        assert db.sizes(status="failed").breakdown == db.sizes(failed.thread_id).breakdown
        assert db.doctor(before="2020-01-01") == db.sizes(before="2020-01-01").threads == []


def test_threads_gives_metadata_without_credentials(shop, lgi):
    listed = {each["thread_id"]: each for each in lgi("threads", shop, "--json").json}
    own = {"tenant": "acme", "user_id": 4711, "release": "v1", "vip": True, "api_key": "[REDACTED]"}
    assert (listed["ann"]["metadata"], listed["hal"]["metadata"]) == (own, {})
    assert [listed[each]["next"] for each in ("ann", "bo", "cy")] == [[], ["charge"], ["approve"]]
    assert listed["dan"]["created_at"].startswith("2026-03-01T11:00:0")
    assert API_KEY not in lgi("doctor", shop, "--by", "api_key", "--json").out


def test_a_dotted_key_goes_into_objects(shop, db, pg):
    db.write_bytes(shop.read_bytes())
    nested = json.dumps({"step": 1, "user": {"plan": {"name": "pro"}, "a.b": 1}})
    sql(db, "UPDATE checkpoints SET metadata = ? WHERE thread_id = 'hal'", nested.encode())
    with pg.saver() as saver:
        write_shop(saver)
    pg.sql("UPDATE checkpoints SET metadata = %s WHERE thread_id = 'hal'", nested)
    for source in (db, pg.url):
        with Inspector(source) as opened:
            for meta in ({"user.plan.name": "pro"}, {"user.a.b": 1}, {"user.plan": {"name": "pro"}}):
                assert ids(opened.threads(meta=meta)) == "hal"
            with pytest.raises(InspectorError, match=r"Did you mean 'user\.plan\.name'"):
                opened.threads(meta={"user.plan.nme": "pro"})


def test_every_command_takes_them(shop, lgi, tmp_path):
    acme = ("--meta", "tenant=acme")
    assert ids(lgi("threads", shop, *acme, "--status", "FAILED", "--json").json) == "gus bo"
    assert set(ids(lgi("search", shop, "jam", "--meta", "tenant=zeta", "--json").json).split()) == {"eve", "fay"}
    assert "2 threads of" in lgi("sizes", shop, "--meta", "user_id=4711", "--nodes").out
    assert lgi("doctor", shop, "--meta", "user_id=47").status == 0
    assert lgi("export", shop, *acme, "--out", tmp_path / "acme.sqlite").status == 0
    assert ids(lgi("threads", tmp_path / "acme.sqlite", "--json").json) == "gus bo ann"
    assert lgi("export", shop, "--next", "approve", "--out", tmp_path / "cy.html").status == 0
    assert "refund jam" in (tmp_path / "cy.html").read_text()
    lgi("export", shop, *acme, "--out", tmp_path / "x.html").refused("3 threads are selected")
    lgi("export", shop, "--meta", "tenant=x", "--out", tmp_path / "x.sqlite").refused("No thread has tenant=x.")
    for command in (["threads"], ["doctor"], ["sizes"], ["search", "tea"]):
        none = lgi(command[0], shop, *command[1:], "--meta", "tenant=x", "--next", "charge")
        assert (none.status, "No thread has tenant=x and has charge next." in none.err) == (0, True), command
    for command in (["doctor"], ["sizes"], ["check"], ["export", "--out", tmp_path / "x.json"]):
        lgi(command[0], shop, "ann", *command[1:], *acme).refused("one or the other")


def test_an_export_of_some_threads_leaves_out_the_store(shop, db, lgi, tmp_path):
    db.write_bytes(shop.read_bytes())
    with SqliteStore.from_conn_string(str(db)) as store:
        store.setup()
        store.put(("zeta",), "card", {"last": "4242"})
    assert lgi("export", db, "--meta", "tenant=acme", "--out", tmp_path / "acme.sqlite").status == 0
    assert b"4242" in db.read_bytes()
    assert sql(tmp_path / "acme.sqlite", "SELECT name FROM sqlite_master WHERE name = 'store'") == []


def test_check_looks_only_at_those_selected(shop, lgi, tmp_path):
    code = tmp_path / "new.py"
    code.write_text(
        "from langgraph.graph import StateGraph\nfrom typing import TypedDict\n"
        "class S(TypedDict):\n    text: str\n    paid: bool\n"
        "graph = StateGraph(S).add_sequence([('approve', lambda s: None), ('pay', lambda s: None)])"
        ".add_edge('__start__', 'approve').compile()\n"
    )
    found = lgi("check", shop, "--graph", f"{code}:graph", "--meta", "tenant=acme", "--json")
    assert (found.status, set(ids(found.json).split())) == (1, {"gus", "bo"})


def test_what_cannot_be_meant_is_refused(shop, lgi):
    lgi("doctor", shop, "--meta", "userid=1").refused("No thread has the metadata key 'userid'", "'user_id'")
    lgi("threads", shop, "--meta", "zzz=1").refused("The keys are", "'tenant'")
    lgi("threads", CORPUS / "data/langgraphjs-1.7.sqlite", "--meta", "a=1").refused("No thread has any")
    lgi("threads", shop, "--meta", "tenant").refused("KEY=VALUE")
    lgi("threads", shop, "--meta", "step=1").refused("LangGraph's own key")
    lgi("threads", shop, "--status", "broken").refused("'failed'")
    lgi("threads", shop, "--since", "6M").refused("6m or 6mo")
    lgi("threads", shop, "--since", "01/02/2026").refused("either number could be the month")
    lgi("threads", shop, "--since", "2026-03-01 14:00 CST").refused("America/New_York")
    lgi("threads", shop, "--since", "1h", "--before", "2h").refused("No time is both")
    for typed in ("", "2026-02-30", "25:00", "soon", "12", "9" * 500):
        lgi("threads", shop, "--before", typed).refused("is not a time")


def test_a_time_with_no_zone_is_local_and_says_so(shop, lgi, in_tokyo):
    found = lgi("threads", shop, "--since", "2026-03-03 18:30", "--json")
    assert (ids(found.json), found.err) == ("hal", "lgi: Since 2026-03-03 18:30:00 JST, in this machine's zone.\n")
    assert lgi("threads", shop, "--since", "2026-03-03T09:30Z", "--json").err == ""


@pytest.mark.parametrize(
    "given",
    [
        *("2026-03-01T14:30", "2026-03-01 14:30:00", "2026/3/1 2:30pm", "2026-03-01 14:30:00 JST", "20260301T1430"),
        *("2026-03-01T05:30Z", "2026-03-01t05:30:00.000z", "2026-03-01 5:30 UTC", "2026-03-01 00:30:00 -0500"),
        *("2026-03-01 06:30 Europe/Berlin", "1772343000", "1772343000000", " 2026-03-01,  14:30 "),
        *(datetime(2026, 3, 1, 14, 30), datetime(2026, 3, 1, 5, 30, tzinfo=UTC)),
    ],
)
def test_spellings_of_one_moment(given, in_tokyo):
    assert moment_of(given).seconds == datetime(2026, 3, 1, 5, 30, tzinfo=UTC).timestamp()


def test_ages_and_days(in_tokyo):
    for age in ("2h", "2 hours ago", "-2h", "now-2h", "1h 60m", timedelta(hours=2)):
        assert moment_of(age).seconds == pytest.approx(time.time() - 7200, abs=30)
    midnight = moment_of(date.today()).seconds
    typed = ("today", "Yesterday", "9:15", "yesterday 11pm")
    assert [moment_of(each).seconds - midnight for each in typed] == [0, -86400, 33300, -3600]


def test_terms_are_read_as_they_are_typed():
    selector, words = parse_terms("""bob's a="x y" "b=c" since: status:failed url=http://x?a=1 half=""")
    assert selector == selector_of({"a": "x y", "url": "http://x?a=1"}, status="failed")
    assert words == ["bob's", "b=c"]


@pytest.mark.parametrize(
    "typed",
    [
        "2026-03-14 14.30 UTC",
        "2026-03-14 15h30 +01:00",
        "14.03.2026 14:30Z",
        "3/14/2026 2:30 p.m. UTC",
        "March 14th, 2026 at 14:30 UTC",
        "Sat, 14 Mar 2026 14:30:00 GMT",
        "14/Mar/2026:15:30:00 +0100",
        "Sat Mar 14 14:30:00 UTC 2026",
        "Sat Mar 14 09:30:00 2026 -0500",
    ],
)
def test_a_time_is_read_as_logs_and_people_write_it(typed):
    assert moment_of(typed).seconds == 1773498600
