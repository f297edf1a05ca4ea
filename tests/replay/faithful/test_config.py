import json

from tests.releases import needs_current


def test_stored_values_reach_a_subgraphs_nodes_under_those_given(story):
    app = story("configured")
    assert app.log("configured", 0) == ["ann", 3, "red"]
    assert app.log("configured", 0, "--ns", "outer|inner", "--config", '{"user": "bo"}') == ["bo", 3, "red"]
    assert app.log("configured", 0, "--config", '{"metadata": {"team": "blue"}}') == ["ann", 3, "blue"]


def test_a_factory_gets_the_stored_config_under_the_one_given(story):
    app = story("by_config")
    assert app.log("by_config", 0) == app.log("by_position", 0) == ["sandbox"]
    assert app.log("by_option", 0, "--config", '{"mode": "test"}') == ["test"]


def test_a_factory_gets_a_runtime_a_store_and_a_saver(story):
    app = story("by_config")
    assert app.log("by_runtime", 0, "--context", '{"mode": "typed"}') == ["typed"]
    assert app.log("by_store_and_saver", 0) == [[None, "sandbox"]]
    app.replay("by_something_else", 0).refused("needs the argument 'model'")


@needs_current
def test_a_factory_gets_a_servers_runtime(story):
    assert story("by_config").log("by_server_runtime", 0, "--context", '{"mode": "served"}') == ["served"]


def test_a_graph_of_langgraph_json_gets_a_store_however_it_is_named(story, lgi, tmp_path, monkeypatch):
    app = story("served")
    (tmp_path / "langgraph.json").write_text(json.dumps({"graphs": {"agent": f"{app.file}:served"}}))
    monkeypatch.chdir(tmp_path)
    assert lgi("replay", app.db, "t", 0, "--graph", "agent", "--json").json["status"] == "done"
    assert app.log("served", 0) == [1]
    assert "has none of its items" in app.report["warnings"][0]


def test_a_factory_that_is_only_attached_gets_the_config_too(story, lgi):
    app = story("by_config")
    shown = lgi("graph", app.db, "t", "--graph", f"{app.file}:named_by_config", "--json").json
    assert "sandbox" in shown["graphs"][""]["nodes"]
