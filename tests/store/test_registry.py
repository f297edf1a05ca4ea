"""Which store a DB argument gets, with plug-ins installed as pip would leave them."""

import subprocess
import sys

import pytest

from inspector import Inspector, InspectorError
from tests.helpers import write_values

WORKING = """
import sqlite3
from inspector.store.registry import StoreKind
from tests.store.minimal import MinimalStore

def claims(db):
    return str(db).startswith("acme://")

source = StoreKind("an acme:// URL", claims, lambda db: MinimalStore(sqlite3.connect(db.removeprefix("acme://"))))
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder, names = tmp_path / "site-packages", []

    def install(name, code, entry_point=None):
        info = folder / f"lgi_{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: lgi-{name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[lgi.stores]\n{entry_point or f'{name} = lgi_{name}:source'}\n")
        (folder / f"lgi_{name}.py").write_text(code)
        monkeypatch.syspath_prepend(folder)
        names.append(f"lgi_{name}")

    yield install
    for name in names:
        sys.modules.pop(name, None)


def test_a_plug_in_serves_the_commands(install, db, lgi):
    install("acme", WORKING)
    url = f"acme://{write_values(db, 'a')}"
    assert lgi("show", url, "t", "--json").json == lgi("show", db, "t", "--json").json
    assert lgi("sizes", url, "--json").json["channels"] == lgi("sizes", db, "--json").json["channels"]
    assert lgi("export", url, "t", "--out", db.with_name("copy.db")).status == 0
    lgi("threads", url, "--schema", "public").refused("Only Postgres")
    lgi("threads", db.with_name("absent.db")).refused("does not exist")


def test_a_url_that_nothing_reads_is_not_taken_for_a_missing_file(install):
    install("acme", WORKING)
    with pytest.raises(InspectorError, match=r"widget:// URL\. Pass .*a path.*, an acme:// URL or any other saver\.$"):
        Inspector("widget://ann:hunter2@host/db")


def test_plug_ins_are_not_loaded_for_what_is_built_in(install, db, lgi):
    install("acme", WORKING)
    write_values(db, "a")
    assert lgi("threads", db).status == lgi("threads", f"sqlite:///{db}").status == 0
    assert "lgi_acme" not in sys.modules


def test_opening_a_file_imports_no_other_store(db):
    script = "import sys; from inspector.store.opening import open_store; open_store(sys.argv[1]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, write_values(db, "a")], capture_output=True, text=True, check=True
    )
    unwanted = {"importlib.metadata", "psycopg", "inspector.store.memory", "inspector.store.writer"}
    assert unwanted.isdisjoint(done.stdout.split())


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("import acme_driver", "No module named 'acme_driver'"),
        ("raise SystemExit('no licence')", "no licence"),
        ("source = 7", "is not an inspector.store.registry.StoreKind"),
        (WORKING + "source = source._replace(claims=lambda db: 1 / 0)", "ZeroDivisionError"),
    ],
)
def test_a_broken_plug_in_is_named_and_hinders_no_other(install, db, lgi, code, cause):
    install("aardvark", code)
    install("acme", WORKING)
    assert lgi("threads", f"acme://{write_values(db, 'a')}").status == 0
    lgi("threads", "absent.db").refused("does not exist", "plug-in 'aardvark'", cause, "uninstall", "lgi-aardvark")


@pytest.mark.parametrize(("opener", "cause"), [("int", "ValueError"), ("str", "gave a str, not a Store")])
def test_a_plug_in_that_fails_to_open_repeats_no_password(install, opener, cause):
    install("acme", f"{WORKING}source = source._replace(open={opener})")
    with pytest.raises(InspectorError, match=f"plug-in 'acme' could not open.*{cause}") as refusal:
        Inspector("acme://ann:hunter2@host/db")
    assert "hunter2" not in str(refusal.value)


def test_a_malformed_list_of_entry_points_is_no_crash(install, lgi):
    install("acme", WORKING, entry_point="no equals sign")
    lgi("threads", "absent.db").refused("does not exist", "Plug-ins could not be listed")
