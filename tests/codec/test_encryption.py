import sys

import pytest
from langgraph.checkpoint.serde.encrypted import EncryptedSerializer

from inspector import Inspector
from tests.helpers import run_values, saver_at, write_values
from tests.releases import needs_current

KEY = "sixteen byte key"
SERDE = EncryptedSerializer.from_pycryptodome_aes(key=KEY.encode())


@pytest.fixture
def encrypted(db):
    return write_values(db, "secret", serde=SERDE)


def test_rows_open_with_the_key(encrypted, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    assert Inspector(encrypted).value("t", "value") == "secret"
    assert Inspector(encrypted).threads()[0].status == "done"


@pytest.mark.parametrize(
    ("key", "advice"), [("", "set LANGGRAPH_AES_KEY"), ("short", "16, 24 or 32"), ("x" * 16, "not the key")]
)
@needs_current
def test_without_it_the_clear_parts_show(encrypted, lgi, monkeypatch, key, advice):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", key)
    history = lgi("history", encrypted, "t", "--json").json
    assert [(step["step"], step["ran"]) for step in history] == [(1, ["n1"]), (0, ["__start__"]), (-1, ["input"])]
    assert all(step["created_at"] and advice in step["problem"] for step in history)
    assert advice in lgi("threads", encrypted).err


def test_a_missing_extra_is_named(encrypted, monkeypatch):
    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    monkeypatch.setitem(sys.modules, "Crypto.Cipher", None)
    assert "pip install pycryptodome" in Inspector(encrypted).show("t").problem


def test_a_savers_own_cipher_is_used():
    with saver_at(":memory:", serde=SERDE) as saver:
        run_values(saver, "secret")
        assert Inspector(saver).value("t", "value") == "secret"


def test_another_mode_of_aes_is_named_as_a_possible_cause(db, monkeypatch):
    from Crypto.Cipher import AES

    monkeypatch.setenv("LANGGRAPH_AES_KEY", KEY)
    write_values(db, "secret", serde=EncryptedSerializer.from_pycryptodome_aes(mode=AES.MODE_GCM))
    assert "not LangGraph's default AES-EAX" in Inspector(db).show("t").problem
