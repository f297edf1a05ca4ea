import csv
import io
import json
import re
import shutil
import signal
import sys
import tempfile
import threading
from pathlib import Path

import duckdb
import pytest
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.graph import MessagesState
from make_corpus import chain

from inspector import Inspector
from inspector.api.tables.of_thread import ThreadTables
from inspector.api.tables.schema import SCHEMA
from inspector.export.query.engine import Engine
from inspector.render.rows import row_lines
from inspector.render.text import plain
from tests.fleet import FORMULA, KEY, cost_of
from tests.helpers import CORPUS, HOSTILE, has_controls, on, saver_at, sql

COUNTS = "SELECT " + ", ".join(f"(SELECT count(to_json(t)) FROM {name} t) AS {name}" for name in SCHEMA)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Nothing is left in the temporary folder, however the query ended."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield
    assert list(tmp_path.glob("*lgi-*")) == []


@pytest.fixture
def ask(lgi, fleet):
    def asked(query, *more, db=fleet.path):
        result = lgi("sql", db, query, "--json", *more)
        assert result.status == 0, result.err
        return [tuple(row.values()) for row in result.json]

    return asked


def test_the_docs_name_every_column():
    text = (Path(__file__).parents[2] / "docs/sql.md").read_text()
    common, *sections = text.partition("## Tables")[2].partition("## Writing")[0].split("### ")
    for section in sections:
        table = section.split()[0]
        named = set(re.findall(r"`(\w+)`", section + common * (table != "threads")))
        assert set(SCHEMA[table]) <= named, table
    assert [section.split()[0] for section in sections] == list(SCHEMA)


def test_calls_and_messages_hold_each_reply_once(ask, fleet):
    pytest.importorskip("genai_prices")
    expected = sorted((thread, model, read, written) for thread, _, model, read, _, written in fleet.replies)
    tokens = "input_tokens, output_tokens"
    assert ask(f"SELECT thread_id, name, {tokens} FROM calls WHERE kind = 'model' ORDER BY ALL") == expected
    assert ask(f"SELECT thread_id, model, {tokens} FROM messages WHERE role = 'ai' ORDER BY ALL") == expected
    joined = "FROM calls JOIN threads USING (thread_id) WHERE (metadata ->> 'tenant') = 'acme'"
    acme = [reply for reply in fleet.replies if reply[0] in ("plain", "nested", "forked")]
    assert ask(f"SELECT sum(cost) {joined}") == [(pytest.approx(cost_of(acme)),)]


def test_tables_agree_with_the_commands(ask, fleet, lgi):
    listed = lgi("threads", fleet.path, "--json").json
    assert ask("SELECT thread_id, status, next, updated_at, metadata FROM threads") == [
        tuple(each[name] for name in ("thread_id", "status", "next", "updated_at", "metadata")) for each in listed
    ]
    assert dict(ask("SELECT thread_id, count(*) FROM steps GROUP BY 1")) == {
        each["thread_id"]: each["checkpoints"] for each in listed
    }
    assert ask("SELECT step FROM steps WHERE NOT is_current ORDER BY 1") == [(1,), (2,), (3,)]
    assert ask("SELECT thread_id, step, node, outcome, error FROM tasks WHERE error IS NOT NULL") == [
        ("failed", 1, "tools", "failed", "ConnectionError: orders-db: connection refused")
    ]
    assert ask("SELECT thread_id FROM findings WHERE rule = 'failed'") == [("failed",)]
    assert len(ask("SELECT DISTINCT thread_id FROM findings WHERE rule = 'secret'")) == len(listed)
    assert KEY not in str(ask("SELECT metadata FROM steps UNION ALL SELECT to_json(f) FROM findings f"))


def test_selectors_and_the_python_api(ask, fleet, lgi):
    for table in SCHEMA:
        assert ask(f"SELECT DISTINCT thread_id FROM {table}", "--meta", "tenant=initech") == [("own",)]
    assert "No thread has" in lgi("sql", fleet.path, COUNTS, "--meta", "tenant=nobody").err
    with Inspector(fleet.path) as db:
        assert db.sql("SELECT thread_id FROM threads", status="failed") == [{"thread_id": "failed"}]
        with pytest.warns(UserWarning, match="'acme-1' is unknown, so it is NULL"):
            assert db.sql("SELECT cost FROM calls WHERE name = 'acme-1'") == [{"cost": None}]


def test_a_recording_has_prompts_and_attempts(ask, recorded_demo):
    first = "SELECT recorded, request -> 'messages' -> 0 ->> 'type' FROM calls WHERE kind = 'model' LIMIT 1"
    assert ask(first, db=recorded_demo) in ([(True, "system")], [(True, "human")])
    assert ask("SELECT min(attempts), count(*) - count(seconds) FROM tasks", db=recorded_demo) == [(1, 0)]


@pytest.mark.parametrize("name", ["0.1.19", "0.4.8", "js-1.7"])
def test_other_releases_fill_every_table(ask, name):
    path = CORPUS / f"data/langgraph{'' if 'js' in name else '-'}{name}.sqlite"
    (counts,) = ask(COUNTS, db=path)
    assert all(counts[:-1])


def test_an_edited_or_removed_message_is_there_once(ask, db):
    nodes = {
        "draft": lambda _: {"messages": [AIMessage("draft", id="a"), AIMessage("aside", id="b")]},
        "edit": lambda _: {"messages": [AIMessage([{"type": "text", "text": "final"}], id="a"), RemoveMessage("b")]},
    }
    with saver_at(db) as saver:
        chain(MessagesState, **nodes).compile(checkpointer=saver).invoke({"messages": [HumanMessage("hi")]}, on("t"))
    assert ask("SELECT position, node, content, is_current FROM messages", db=db) == [
        (1, None, "hi", True),
        (2, "draft", "final", True),
        (3, "draft", "aside", False),
    ]


def test_a_damaged_row_costs_only_itself(ask, fleet, db, lgi):
    shutil.copyfile(fleet.path, db)
    sql(db, "UPDATE checkpoints SET checkpoint = x'c1', metadata = '{\"step\": 1e99}' WHERE rowid = 3")
    assert ask("SELECT count(*), count(problem) FROM steps", db=db) == [(ask("SELECT count(*) FROM steps")[0][0], 1)]
    assert ask("SELECT count(*) FROM messages", db=db) == ask("SELECT count(*) FROM messages")
    assert "Skipped 1 checkpoint" in lgi("sql", db, COUNTS).err


@pytest.mark.parametrize(
    ("query", "built"),
    [
        ("SELECT 'calls' AS steps FROM threads -- messages", {}),
        ("DESCRIBE calls", {}),
        ("WITH steps AS (SELECT 1) SELECT count(*) FROM steps, CALLS", {"calls": None}),
        ("SELECT role FROM query_table('messages') WHERE content LIKE 'a%';", {"messages": {"role", "content"}}),
        ("SELECT to_json(t) FROM tasks t", {"tasks": set(SCHEMA["tasks"])}),
        ("PIVOT calls ON name USING count(*) GROUP BY kind", {"calls": set(SCHEMA["calls"])}),
    ],
)
def test_only_what_is_read_is_built(ask, monkeypatch, query, built):
    seen = {}
    for name in ("steps", "tasks", "messages", "calls"):

        def noting(self, columns, name=name, real=getattr(ThreadTables, name)):  # noqa: B008
            seen[name] = columns if built.get(name) or {"request", "response"} & columns else None
            return real(self, columns)

        monkeypatch.setattr(ThreadTables, name, noting)
    ask(query)
    assert seen == built


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("DELETE FROM threads", "can only read"),
        ("COPY threads TO 'made.csv'", "use --out"),
        ("ATTACH 'made.db'", "can only read"),
        ("SET enable_external_access = true", "can only read"),
        ("SELECT 1; SELECT 2", "2 statements"),
        ("SELECT * FROM 'mine.csv'", "cannot read or write files"),
        ("SELECT * FROM read_text('mine.csv')", "cannot read or write files"),
        ("COPY (PIVOT threads ON status) TO 'made.csv'", "file"),
        ("SELECT st_point(1, 2)", "loads no extension"),
        ("FROM call", "Did you mean 'calls'"),
        ("SELECT nod FROM calls", '"node"'),
        ("SELEC 1", "syntax error"),
        (" -- nothing", "is empty"),
        ("SELECT '\udc80'", "not UTF-8"),
        ("SELECT status::int FROM threads", "Could not convert"),
    ],
)
def test_what_does_not_only_read_the_tables_is_refused(fleet, lgi, tmp_path, query, said):
    (tmp_path / "mine.csv").write_text("a\n1\n")
    lgi("sql", fleet.path, query, "--out", "out.csv").refused(said)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.csv"]


def test_extensions_are_off_and_the_settings_locked(ask):
    names = (
        "autoinstall_known_extensions",
        "autoload_known_extensions",
        "enable_external_access",
        "lock_configuration",
    )
    assert ask("SELECT " + ", ".join(f"current_setting('{name}')" for name in names)) == [(False, False, False, True)]


def test_each_format_holds_the_same_rows(ask, fleet, lgi, tmp_path):
    query = "SELECT thread_id, position, content, tool_calls FROM messages ORDER BY 1 DESC, 2"
    rows = lgi("sql", fleet.path, query, "--json").json
    for name in ("a.jsonl", "it's.parquet", "a.CSV"):
        assert lgi("sql", fleet.path, query, "--out", name, "--json").json == {"out": name, "rows": len(rows)}
    assert list(map(json.loads, (tmp_path / "a.jsonl").read_text().splitlines())) == rows
    with duckdb.connect() as connection:
        contents = connection.execute("SELECT content FROM read_parquet(?)", ["it's.parquet"]).fetchall()
    assert contents == [(row["content"],) for row in rows]
    with open("a.CSV", newline="") as file:
        assert [row["content"] for row in csv.DictReader(file)] == [
            "'" * row["content"].startswith(FORMULA) + row["content"] for row in rows
        ]


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(fleet, lgi, tmp_path):
    cells = "'=1' AS \"@a\", '+1' b, '-x' c, ' =1' d, chr(9) || 'x' e, '＝1' f, -1.5 g, NULL h, '' i, 'a;=\"' j"
    assert lgi("sql", fleet.path, f"SELECT {cells}", "--out", "a.csv").status == 0
    header, row = (tmp_path / "a.csv").read_text().splitlines()
    assert header.startswith('"\'@a","b"')
    assert row == '"\'=1","\'+1","\'-x","\' =1","\'\tx","\'＝1",-1.5,,"","a;="""'


def test_out_never_replaces_a_file_unasked_or_the_source(fleet, lgi, tmp_path):
    source = shutil.copyfile(fleet.path, tmp_path / "source.csv")
    lgi("sql", source, "SELECT 1", "--out", source, "--force").refused("is the source")
    lgi("sql", fleet.path, "SELECT 1", "--out", source).refused("--force")
    lgi("sql", fleet.path, "SELECT 1", "--out", "a.xlsx").refused(".parquet")
    lgi("sql", fleet.path, "SELECT 1", "--memory", "5").refused("200 MB or more")
    assert source.read_bytes() == fleet.path.read_bytes()


def test_any_type_is_plain_json(ask):
    cells = "TIMESTAMPTZ '2026-03-01 12:00+02', 1.50, 'nan'::double, INTERVAL 1 hour, 'a'::blob, {a: [1]}, 1 a, 2 a"
    assert ask(f"SELECT {cells}") == [("2026-03-01T10:00:00+00:00", 1.5, "NaN", 3600, "YQ==", {"a": [1]}, 1, 2)]


def test_text_is_safe_and_fits(fleet, lgi, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(f"SELECT '{HOSTILE}' AS \"\x1b\"".encode())))
    out = lgi("sql", fleet.path, "-").out
    assert "[/INST]" in out
    assert not has_controls(out)
    lines = ["".join(map(plain, parts)) for parts in row_lines(["n", "text"], [[1, "x" * 99], [100, None]], 20)]
    assert [each.rstrip() for each in lines] == ["  n  text", f"  1  {'x' * 14}…", "100  NULL"]


@pytest.mark.parametrize("more", [(), ("--out", "a.parquet")])
def test_ctrl_c_stops_an_endless_query(fleet, lgi, tmp_path, monkeypatch, more):
    real = Engine.run

    def pressing(engine, query):
        result = real(engine, query)
        threading.Timer(0.3, signal.pthread_kill, [threading.main_thread().ident, signal.SIGINT]).start()
        return result

    monkeypatch.setattr(Engine, "run", pressing)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        assert lgi("sql", fleet.path, "SELECT sum(hash(i)) FROM range(10000000000) t(i)", *more).status == 130
    finally:
        signal.signal(signal.SIGINT, before)
    assert list(tmp_path.iterdir()) == []


def test_a_missing_extra_gets_its_install_command(fleet, lgi, monkeypatch):
    monkeypatch.setitem(sys.modules, "inspector.export.query.engine", None)
    lgi("sql", fleet.path, "SELECT 1").refused("pip install '.[sql]'")
