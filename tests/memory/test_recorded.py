import json
import subprocess
from pathlib import Path

import pytest
from langgraph.store.base import BaseStore

import inspector
from inspector import Inspector
from tests.helpers import write_values
from tests.memory import remembering
from tests.recording.programs import lgi_run
from tests.replay.environments import project_python
from tests.tui.driver import opened

SAVE = [("put", "profile"), ("put", "tmp"), ("get", "nothing"), ("delete", "tmp"), ("put", "k")]
RECALL = [("get", "profile"), ("search", None), ("list_namespaces", None)]
SAVE_ASYNC = [("put", "a"), ("put", "b"), ("put", "c"), ("get", "a"), ("get", "c")]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    original = BaseStore.put
    with inspector.record(tmp_path_factory.mktemp("recorded") / "run.sqlite") as path:
        remembering.main()
    assert BaseStore.put is original
    return Path(path)


def check_calls(path):
    def made(thread, step=None):
        return [(call.operation, call.key) for call in Inspector(path).store_calls(thread, step)]

    for thread in ("sync-0", "sync-1"):
        assert (made(thread, 1), made(thread, 2), made(thread)) == (SAVE, RECALL, SAVE + RECALL)
    assert (made("async", 1), made("async", 2)) == (SAVE_ASYNC, SAVE)


def test_each_call_is_recorded_once_at_its_step(recording, lgi):
    check_calls(recording)
    calls = lgi("calls", recording, "sync-0", "--store", "--json").json
    assert calls[0]["request"]["value"] == {"city": "Oslo", "access_token": "[REDACTED]", "pet": "Biscuit"}
    assert "InvalidNamespaceError" in calls[4]["error"]
    assert (calls[5]["node"], calls[5]["response"]["value"]["city"]) == ("recall", "Oslo")
    assert (calls[6]["namespace"], calls[6]["request"]["limit"], calls[7]["response"]) == (
        ["users"],
        3,
        [["users", "ada"]],
    )
    assert b"q8Zr2LmX0pTw7Yc4" not in recording.read_bytes()
    others = lgi("calls", recording, "sync-0", "--json")
    assert (others.json, "damaged" in others.err) == ([], False)


def test_the_program_behaves_as_it_did_on_an_old_release(tmp_path):
    python, out = project_python("0.6"), tmp_path / "run.sqlite"
    plain = subprocess.run([python, remembering.__file__], capture_output=True, text=True, check=True)
    recorded = lgi_run("--out", out, python, remembering.__file__, cwd=tmp_path)
    assert (recorded.returncode, recorded.stdout) == (0, plain.stdout)
    assert "incomplete" not in recorded.stderr
    check_calls(out)


def test_the_commands_show_them(recording, lgi, db):
    for command in ("show", "diff", "calls"):
        assert "put users/ada profile = " in lgi(command, recording, "sync-0", 1).out
    assert "get users/ada nothing → nothing" in lgi("calls", recording, "sync-0").out
    seen = lgi("store", recording, "--json")
    assert ([item["key"] for item in seen.json], "last seen" in seen.err) == (["a", "b", "c", "profile"], True)
    hits = lgi("search", recording, "biscuit", "--thread", "sync-0", "--json").json
    assert [(hit["where"], hit["step"], hit["call"]["name"]) for hit in hits] == [("store_request", 1, "put")]
    assert "Store reads and writes" in {each["holds"] for each in lgi("sizes", recording, "--json").json["recording"]}
    write_values(db, 1)
    lgi("calls", db, "t", "--store").refused("Only a recording")


def test_copies_keep_them_and_can_mask_them(recording, lgi, tmp_path):
    assert lgi("compact", recording, "--keep-last", 1, "--out", tmp_path / "small.sqlite").status == 0
    assert "get" in {call.operation for call in Inspector(tmp_path / "small.sqlite").store_calls("async")}
    for suffix in ("sqlite", "json", "html"):
        whole, masked = tmp_path / f"whole.{suffix}", tmp_path / f"masked.{suffix}"
        assert lgi("export", recording, "sync-0", "--out", whole).status == 0
        assert (
            lgi("export", recording, "sync-0", "--out", masked, "--redact-path", "store_request.value.pet").status == 0
        )
        assert (b"Biscuit" in whole.read_bytes(), b"Biscuit" in masked.read_bytes()) == (True, False)
    assert len(json.loads((tmp_path / "masked.json").read_text())["store_calls"]) == len(SAVE + RECALL)


async def test_in_the_tui(recording):
    async with opened(recording, "sync-0") as ui:
        await ui.press("right_square_bracket", "right_square_bracket", "right_square_bracket")
        assert "search users → 1 item: profile" in ui.text("#details")
