"""A small Store, the same in every kind of database."""

from pathlib import Path
from tempfile import TemporaryDirectory

from langgraph.store.sqlite import SqliteStore

SECRET = "sk-proj-" + "Ab3dE6gH9" * 5
ITEMS = {
    (("users", "ada"), "profile"): {"city": "Zürich", "likes": ["tea", "maps"]},
    (("users", "ada", "notes"), "n1"): {"text": "Prefers window seats"},
    (("users", "ada-b"), "profile"): {"city": "Oslo"},
    (("users", "a_a"), "login"): {"note": f"use {SECRET}"},
    (("repos", "acme/shop"), "/README.md"): {"content": "\x1b[31m[bold]hi"},
}


def fill(store, **options):
    for (namespace, key), value in ITEMS.items():
        store.put(namespace, key, value, **options)


def held(records):
    return {(tuple(record["namespace"]), record["key"]): record["value"] for record in records}


def read_by_langgraph(path):
    with SqliteStore.from_conn_string(str(path)) as store:
        return {(item.namespace, item.key): item.value for item in store.search((), limit=10_000)}


def check_every_command(lgi, db):
    with TemporaryDirectory() as folder:
        assert lgi("export", db, "--out", out := Path(folder, "copy.db"), "--json").json["store_items"] == len(ITEMS)
        assert read_by_langgraph(out) == ITEMS
    assert held(lgi("store", db, "--json").json) == ITEMS
    assert {key for _, key in held(lgi("store", db, "users/ada", "--json").json)} == {"profile", "n1"}
    (one,) = lgi("store", db, "users.ada", "profile", "--json").json
    assert (one["value"]["city"], one["updated_at"][:2], one["bytes"] > 20) == ("Zürich", "20", True)
    tree = lgi("store", db).out
    assert ["users/  4 items" in tree, "Prefers window seats" in tree, "\x1b" in tree] == [True, True, False]
    lgi("store", db, "users/adda").refused("users has no namespace 'adda'", "'ada'")
    (hit,) = lgi("search", db, "window", "--json").json
    assert (hit["where"], hit["namespace"], hit["key"], hit["path"]) == (
        "store",
        ["users", "ada", "notes"],
        "n1",
        "text",
    )
    sizes = lgi("sizes", db, "--json").json
    assert [(each["namespace"], each["items"]) for each in sizes["store"]["namespaces"]] == [
        (["users"], 4),
        (["repos"], 1),
    ]
    assert sizes["store"]["bytes"] == sum(each["bytes"] for each in lgi("store", db, "--json").json)
    assert sum(sizes["breakdown"].values()) == sizes["file_bytes"]
    doctor = lgi("doctor", db, "--json")
    (finding,) = [each for each in doctor.json if each["rule"] == "secret"]
    assert ("'login' in users/a_a" in finding["message"], SECRET in doctor.out) == (True, False)
    assert "users/a_a login" in finding["command"]
