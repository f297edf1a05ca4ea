import json
import pickle
import shutil
from collections import defaultdict
from pathlib import Path

import pytest
from langgraph.store.memory import InMemoryStore
from langgraph.store.sqlite import SqliteStore

from inspector import Inspector, InspectorError
from inspector.render import memory
from tests.helpers import sql, write_values
from tests.memory.items import ITEMS, SECRET, check_every_command, fill, held
from tests.tui.driver import opened

DEV_FOLDERS = Path(__file__).parents[1] / "store/dev/stored"


@pytest.fixture
def store(db):
    with SqliteStore.from_conn_string(str(db), ttl={"refresh_on_read": True}) as made:
        made.setup()
        fill(made, ttl=60)
        yield made


@pytest.mark.parametrize("has_threads", [True, False])
def test_sqlite_and_no_ttl_is_extended(store, db, lgi, has_threads):
    if has_threads:
        write_values(db, 1)
    before = db.read_bytes()
    check_every_command(lgi, db)
    assert db.read_bytes() == before
    assert lgi("store", db).out.count("expires in 59m") == len(ITEMS)
    if has_threads:
        assert (
            lgi("search", db, "window", "--thread", "t", "--json").json == lgi("doctor", db, "t", "--json").json == []
        )


@pytest.mark.parametrize(
    "typed",
    [
        *("users/ada/notes", "users.ada.notes", "/users/ada/notes/", "users:ada:notes", "users, ada, notes"),
        *('["users", "ada", "notes"]', "('users', 'ada', 'notes',)", "[users,ada,notes]", "users/ada/notes/n1"),
        ("users", "ada", "notes"),
    ],
)
def test_spellings(store, db, typed):
    assert [item.key for item in Inspector(db).store(typed)] == ["n1"]


def test_a_label_with_a_slash_and_what_is_ambiguous(store, db, lgi):
    assert lgi("store", db, "repos/acme/shop", "/README.md", "--json").json[0]["namespace"] == ["repos", "acme/shop"]
    store.put(("repos", "acme", "shop"), "k", {})
    lgi("store", db, "repos/acme/shop").refused('["repos", "acme/shop"]', '["repos", "acme", "shop"]')
    assert len(lgi("store", db, "repos.acme.shop", "--json").json) == 1
    lgi("store", db, "users", "ada").refused("no item 'ada'", "'users/ada'")
    lgi("store", db, "users/ada", "profil").refused("'profile'")
    lgi("store", db, "user", "\udcff").refused("'users'")
    with pytest.raises(InspectorError, match="no namespace"):
        Inspector(db).store(("users.ada",))


def test_an_expired_item_shows_until_it_is_swept(store, db, lgi):
    store.put(("cache",), "old", {"n": 1}, ttl=-5)
    assert [(item.key, item.expired) for item in Inspector(db).store("cache")] == [("old", True)]
    assert "1 expired" in lgi("store", db).out
    assert "until the application sweeps" in lgi("store", db, "cache", "old").out
    assert Inspector(db).sizes().store.expired_items == 1


def test_no_store(db, lgi):
    write_values(db, 1)
    result = lgi("store", db, "--json")
    assert (result.status, result.json, "has no LangGraph Store" in result.err) == (0, [], True)
    lgi("store", db, "users").refused("has no LangGraph Store")
    assert "store" not in lgi("sizes", db, "--json").json


def test_search_finds_names_too(store, db):
    assert [(hit.key, hit.path) for hit in Inspector(db).search("likes")] == [("profile", "likes")]
    assert [hit.key for hit in Inspector(db).search("readme")] == ["/README.md"]
    assert len(Inspector(db).search("users")) == 1


def test_secrets_are_grouped_and_a_key_that_is_one_is_not_printed(store, db, lgi):
    store.put(("users", "bo"), "login", {"note": SECRET})
    store.put(("sessions",), SECRET, {"user": "ada"})
    store.put(("settings",), "api_key", {"value": "q8Zr2LmX0pTw7Yc4"})
    result = lgi("doctor", db, "--json")
    assert ["1 other item" in each["message"] for each in result.json] == [False, False, True]
    assert SECRET not in result.out


def test_store_objects(store):
    in_memory = InMemoryStore(index={"dims": 2, "embed": lambda texts: [[1.0, 2.0] for _ in texts]})
    fill(in_memory)
    for each in (store, in_memory):
        assert {(tuple(item.namespace), item.key): item.value for item in Inspector(each).store()} == ITEMS
    assert Inspector(in_memory).sizes().store.vector_bytes == 16 * len(ITEMS)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(DEV_FOLDERS / "python", tmp_path / ".langgraph_api")


def test_a_dev_folder(folder, lgi):
    assert held(lgi("store", folder, "--json").json)[("users", "ada"), "last_city"] == {"city": "Zürich"}
    in_memory = InMemoryStore(index={"dims": 2, "embed": lambda texts: [[1.0, 2.0] for _ in texts]})
    fill(in_memory)
    for name, data in (("store.pckl", in_memory._data), ("store.vectors.pckl", in_memory._vectors)):
        (folder / name).write_bytes(pickle.dumps({ns: defaultdict(dict, of) for ns, of in data.items()}, 2))
    check_every_command(lgi, folder)
    assert lgi("sizes", folder, "--json").json["store"]["vector_bytes"] == 18 * len(ITEMS)
    (folder / "store.vectors.pckl").write_bytes(b"\x80\x02}q")
    result = lgi("store", folder, "--json")
    assert (held(result.json), "store.vectors.pckl cannot be read" in result.err) == (ITEMS, True)


def test_a_damaged_store_costs_only_itself(folder, lgi):
    (folder / "store.pckl").write_bytes((folder / "store.pckl").read_bytes()[:100])
    lgi("store", folder).refused("store.pckl cannot be read")
    assert "store.pckl" not in lgi("threads", folder).err
    for result in (lgi("search", folder, "Oslo"), lgi("sizes", folder)):
        assert (result.status, "Long-term memory is left out" in result.err, bool(result.out)) == (0, True, True)
    assert any("left out" in each["message"] for each in lgi("doctor", folder, "--json").json)


def test_a_pickle_that_shares_its_way_to_a_huge_store_is_refused(folder, lgi):
    keys = dict.fromkeys(map(str, range(3000)))
    (folder / "store.pckl").write_bytes(pickle.dumps({(str(n),): keys for n in range(3000)}, 2))
    lgi("store", folder).refused("shared parts")


def test_a_javascript_folder(tmp_path, lgi):
    folder = shutil.copytree(DEV_FOLDERS / "javascript", tmp_path / ".langgraph_api")
    assert lgi("store", folder, "--json").json == []
    stored = json.loads(Path(__file__).with_name("stored").joinpath("javascript.json").read_text())
    stored["json"]["data"].append(["odd", [["k", 7]]])
    (folder / ".langgraphjs_api.store.json").write_text(json.dumps(stored))
    odd, ada, other = lgi("store", folder, "--json").json
    assert (ada["value"]["city"], ada["vector_bytes"] > 0, ada["updated_at"][:2]) == ("Zürich", True, "20")
    assert (other["namespace"], odd["value"]["$type"]) == (["users", "auth0|7"], "unreadable")


async def test_the_screen(store, db, monkeypatch):
    monkeypatch.setattr(memory, "PAGE", 3)
    sql(db, "INSERT INTO store (prefix, key, value) SELECT 'many', value, '{}' FROM json_each('[1, 2, 3, 4, 5]')")
    async with opened(db, size=(80, 24)) as ui:
        await ui.press("M")
        assert "10 items in" in ui.text("#memory")
        await ui.press("j", "j", "j", "j")
        assert "more, after these 3" in ui.cursor("#memory")
        await ui.press("enter")
        assert ui.cursor("#memory").startswith("4 {}")
        await ui.press("slash")
        await ui.type("oslo")
        await ui.press("enter")
        assert "users/ada-b profile" in ui.cursor("#memory")
        await ui.press("enter")
        assert ["expires" in ui.text("#text"), '"city": "Oslo"' in ui.text("#text")] == [True, True]
        await ui.press("escape", "escape")
        assert "many/" in ui.text("#memory")
        await ui.press("S")
        await ui.move_down_to("#sizes", "long-term memory")
        await ui.press("enter")
        assert "users/" in ui.text("#sizes")
