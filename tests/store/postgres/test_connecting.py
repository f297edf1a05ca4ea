"""Addresses, refusals, and what happens to a read that is slow, cancelled or cut off."""

import shlex
import socket
import subprocess
import sys
import threading
import time
from contextlib import closing
from urllib.parse import quote

import psycopg
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inspector import Inspector, InspectorError
from inspector.store.postgres.address import parse_address
from inspector.store.postgres.server import Server, TooSlow
from inspector.support.cancel import Cancelled, cancellable
from tests.helpers import run_values
from tests.store.postgres.relay import relayed
from tests.store.postgres.server import READER_PASSWORD

ODD_PASSWORDS = ["p@ss/w0rd#1", "a:b?c=d&e", "100%sure", "spa ce'\\", "密码-7", "[x]@y@z", "q?"]


def ids(result):
    return sorted(row["thread_id"] for row in result.json)


def server_at(url):
    return closing(Server(parse_address(url)))


@pytest.mark.parametrize(
    "spelling",
    [
        "postgres://reader:{password}@127.0.0.1:{port}/{name}",
        "POSTGRESQL://reader:{password}@localhost:{port}/{name}?sslmode=disable",
        "postgresql+psycopg://reader:{password}@127.0.0.1:{port}/{name}",
        "postgresql+asyncpg://reader:{password}@127.0.0.1:{port}/{name}?ssl=false",
        "jdbc:postgresql://127.0.0.1:{port}/{name}?user=reader&password={password}&currentSchema=public",
        " postgresql://reader:{password}@127.0.0.1:{port}/{name}?schema=public&pgbouncer=true\r\n",
        "postgresql://reader:{password}@127.0.0.1:{port}/{name}?search_path=app,public&ApplicationName=x",
        "application_name=x host=127.0.0.1 port={port} dbname={name} user=reader password={password}",
        "host=127.0.0.1 port={port} dbname={name} user=reader password='{password}'",
    ],
)
def test_an_address_works_as_other_tools_spell_it(pg_demo, lgi, spelling):
    url = spelling.format(password=READER_PASSWORD, port=pg_demo.server.port, name=pg_demo.name)
    assert len(lgi("threads", url, "--json").json) == 8
    assert READER_PASSWORD not in "".join(lgi("sizes", url)[1:])


def test_the_usual_variables_fill_in_an_address(pg_demo, lgi, monkeypatch):
    values = {"HOST": "127.0.0.1", "PORT": pg_demo.server.port, "USER": "reader", "DATABASE": pg_demo.name}
    for name, value in {**values, "PASSWORD": READER_PASSWORD}.items():
        monkeypatch.setenv(f"PG{name}", str(value))
    assert lgi("sizes", "postgresql://").out.startswith(pg_demo.server.url(pg_demo.name, "reader", "") + "  ")


def test_a_password_works_escaped_or_not_and_is_never_shown(pg_demo, lgi):
    server = pg_demo.server
    for number, password in enumerate(ODD_PASSWORDS):
        literal = psycopg.sql.Literal(password).as_string()
        server.sql("postgres", f"CREATE ROLE odd{number} LOGIN PASSWORD {literal} IN ROLE reader")
        for spelled in (password, quote(password, safe="")):
            assert len(lgi("threads", server.url(pg_demo.name, f"odd{number}", spelled), "--json").json) == 8, spelled
            wrong = lgi("threads", server.url(pg_demo.name, "reader", spelled))
            wrong.refused(f"{server.url(pg_demo.name, 'reader', '')} refused the login")


@pytest.mark.parametrize(
    "args",
    [
        ["{url}", "threads", "x"],
        ["threads", "{url}", "{url}"],
        ["history", "pipeline", "{url}"],
        ["history", "{url}", "{url}"],
        ["history", "{url}", "no-such-thread"],
        ["threads", "{url}?nonsense=1"],
        ["threads", "x{url}"],
        ["threads", "reader:{password}@127.0.0.1:1/db"],
        ["threads", "{url}?password=a&{password}"],
        ["threads", "host=127.0.0.1 password=a\\ {password} nonsense"],
        ["threads", "postgresql://reader:{password}/db"],
        ["threads", "{url}", "--schema", "absent"],
        ["threads", "host=127.0.0.1 password={password} nonsense"],
        ["export", "{url}", "pipeline", "--out", "{url}.json"],
    ],
)
def test_no_message_repeats_the_password(pg_demo, lgi, args):
    result = lgi(*(arg.format(url=pg_demo.url, password=READER_PASSWORD) for arg in args))
    result.refused()
    assert READER_PASSWORD not in result.err


def test_each_refusal_names_its_cause_and_the_fix(pg, lgi, demo):
    server = pg.server
    lgi("threads", server.url(pg.name, "reader", "")).refused("asks for a password", "PGPASSWORD")
    lgi("threads", server.url("absent", "reader")).refused('database "absent" does not exist', "ends the URL")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        lgi("threads", f"postgresql://127.0.0.1:{unused.getsockname()[1]}/x").refused("Cannot reach", "is running")
    lgi("threads", pg.url).refused("has no checkpoint tables", "setup()")
    assert pg.sql("SELECT count(*) FROM pg_tables WHERE schemaname = 'public'") == [(0,)]
    with pg.saver():
        assert lgi("threads", pg.url, "--json").json == []
    pg.sql("REVOKE SELECT ON checkpoint_blobs FROM reader")
    denied = lgi("threads", pg.url)
    denied.refused("may not read 'checkpoint_blobs'")
    pg.sql(f"SET search_path = ''; {denied.err.partition('Ask for: ')[2]}")
    assert lgi("threads", pg.url).status == 0
    lgi("threads", f"{pg.url}?sslmode=require").refused("Check sslmode")
    lgi("--schema", "public", "threads", pg.url).refused("The command comes first")
    pg.sql("ALTER TABLE checkpoints RENAME TO kept; CREATE VIEW checkpoints AS SELECT * FROM kept")
    lgi("threads", pg.url).refused("not PostgresSaver's")
    lgi("threads", demo, "--schema", "x").refused("Only Postgres has schemas")


def test_without_the_driver_the_message_gives_the_install_command():
    code = "import sys; sys.modules['psycopg'] = None; from inspector.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "threads", "postgresql://"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "pip install '.[postgres]'" in done.stderr


def test_a_schema_is_found_chosen_or_asked_for(pg, lgi):
    odd = 'Agents "100%s"; --'
    with pg.saver(schema=odd) as saver:
        run_values(saver, [1], thread="first")
    assert ids(lgi("threads", pg.url, "--json")) == ["first"]
    assert lgi("audit", pg.url).status == lgi("sizes", pg.url).status == 0
    with pg.saver(schema="second") as saver:
        run_values(saver, 1, thread="second")
    lgi("threads", pg.url).refused("'second'", "--schema")
    lgi("threads", pg.url, "--schema", "secnod").refused("Did you mean 'second'")
    assert ids(lgi("threads", pg.url, "--schema", odd, "--json")) == ["first"]
    assert ids(lgi(pg.url, "--schema", "Second", "--json")) == ["second"]
    assert ids(lgi("threads", f"{pg.url}?options=-csearch_path%3Dsecond", "--json")) == ["second"]
    with Inspector(pg.url, schema="second") as inspector:
        assert inspector.value("second", "value") == 1


def test_a_transaction_cannot_write_even_as_the_owner(pg):
    with pg.saver() as saver:
        run_values(saver, 1)
    with server_at(pg.server.url(pg.name)) as server, pytest.raises(InspectorError, match="read-only transaction"):
        server.rows("DELETE FROM public.checkpoints RETURNING 1")


def test_nothing_that_the_database_defines_is_called(pg, lgi):
    with pg.saver() as saver:
        run_values(saver, [1])
    pg.sql(
        "CREATE FUNCTION public.octet_length(bytea) RETURNS int LANGUAGE sql AS 'SELECT 1 / 0';"
        f"ALTER DATABASE {pg.name} SET search_path = public, pg_catalog"
    )
    assert lgi("show", pg.url, "t", "--json").json["values"]["value"] == [1]


def sleepers(pg):
    query = "SELECT count(*) FROM pg_stat_activity WHERE datname = %s AND wait_event = 'PgSleep'"
    return pg.sql(query, pg.name)[0][0]


def test_a_slow_statement_times_out(pg, monkeypatch):
    monkeypatch.setenv("LGI_STATEMENT_TIMEOUT", "0.2")
    with server_at(pg.url) as server:
        with pytest.raises(TooSlow, match="To wait longer, set LGI_STATEMENT_TIMEOUT"):
            server.rows("SELECT pg_sleep(600)")
        assert sleepers(pg) == 0
        assert server.rows("SELECT 1") == [(1,)]
    monkeypatch.setenv("LGI_STATEMENT_TIMEOUT", "soon")
    with pytest.raises(InspectorError, match="LGI_STATEMENT_TIMEOUT: 'soon' is not a length of time"):
        Inspector(pg.url)


def test_cancelling_stops_the_statement_on_the_server(pg):
    is_asleep = threading.Event()

    def notice():
        while not sleepers(pg):
            time.sleep(0.01)
        is_asleep.set()

    threading.Thread(target=notice, daemon=True).start()
    with server_at(pg.url) as server:
        with cancellable(is_asleep.is_set), pytest.raises(Cancelled):
            server.rows("SELECT pg_sleep(600)")
        for _ in range(500):
            if not sleepers(pg):
                break
            time.sleep(0.01)
        assert sleepers(pg) == 0
        assert server.rows("SELECT 1") == [(1,)]


def test_a_server_that_falls_silent_is_given_up(pg, monkeypatch):
    monkeypatch.setenv("LGI_STATEMENT_TIMEOUT", "100ms")
    with relayed(pg) as relay, server_at(relay.url) as server:
        assert server.rows("SELECT 1") == [(1,)]
        relay.is_silent = True
        with pytest.raises(TooSlow):
            server.rows("SELECT 1")


def test_a_dropped_connection_is_made_again_and_none_stays_in_a_transaction(pg):
    with pg.saver() as saver:
        run_values(saver, 1)
    ours = "FROM pg_stat_activity WHERE datname = %s AND application_name = 'lgi'"
    with Inspector(pg.url) as inspector:
        assert inspector.value("t", "value") == 1
        assert set(pg.sql(f"SELECT state {ours}", pg.name)) == {("idle",)}
        pg.sql(f"SELECT pg_terminate_backend(pid, 5000) {ours}", pg.name)
        assert inspector.value("t", "value") == 1


@given(st.text("ab1@/?#:&=+ '\"[]\\密", min_size=1), st.sampled_from(["", "?sslmode=require", "?application_name=a@b"]))
def test_any_password_is_taken_out_of_a_url(password, query):
    assert parse_address(f"postgresql://user:{password}@host:1/db{query}") == (
        f"postgresql://user@host:1/db{query}",
        {"password": password},
        None,
    )


def test_a_service_is_named_by_where_it_leads(pg_demo, lgi, tmp_path, monkeypatch):
    settings = f"host=127.0.0.1\nport={pg_demo.server.port}\nuser=reader\npassword={READER_PASSWORD}\ndbname=postgres"
    (tmp_path / "services").write_text(f"[production]\n{settings}\n")
    monkeypatch.setenv("PGSERVICEFILE", str(tmp_path / "services"))
    monkeypatch.setenv("PGSERVICE", "production")
    assert lgi("sizes", f"postgresql:///{pg_demo.name}").out.startswith(pg_demo.server.url(pg_demo.name, "reader", ""))
    lgi("sizes", "postgresql://?service=absent").refused('service "absent" not found', "PG* variables")


def test_row_level_security_is_said_and_nothing_is_called_unused(pg, lgi):
    with pg.saver() as saver:
        run_values(saver, [1])
    pg.sql("ALTER TABLE checkpoints ENABLE ROW LEVEL SECURITY")
    result = lgi("audit", pg.url, "--json")
    assert (result.json, "Row-level security may hide rows" in result.err) == ([], True)
    assert "Row-level" not in lgi("threads", pg.server.url(pg.name)).err


def test_an_id_that_the_encoding_cannot_hold_is_no_thread(new_database, lgi):
    latin = new_database("TEMPLATE template0 ENCODING LATIN1")
    with latin.saver() as saver:
        run_values(saver, "café", thread="crème")
    assert lgi("show", latin.url, "crè", "--json").json["values"]["value"] == "café"
    lgi("show", latin.url, "你好").refused("There is no thread '你好'")


@pytest.mark.parametrize("form", ["{url}?sslmode=disable&schema=my app", "{keywords} password={password}"])
def test_a_findings_command_connects_as_was_typed_but_has_no_password(form, pg, lgi, monkeypatch):
    with pg.saver(schema="my app") as saver:
        run_values(saver, 5, "five")
    keywords = f"host=127.0.0.1 port={pg.server.port} user=reader dbname={pg.name}"
    typed = form.format(url=pg.url, keywords=keywords, password=READER_PASSWORD)
    (finding,) = lgi("doctor", typed, "--json").json
    assert READER_PASSWORD not in finding["command"] + lgi("doctor", typed).out
    assert ("sslmode=disable" in finding["command"]) == ("sslmode" in form)
    monkeypatch.setenv("PGPASSWORD", READER_PASSWORD)
    assert "five" in lgi(*shlex.split(finding["command"])[1:]).out
