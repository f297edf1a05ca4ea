"""A folder as the installed `langgraph dev` writes it."""

import time

from inspector import Inspector
from tests.dev_server import dev_server, write_project
from tests.releases import needs_current


@needs_current
def test_a_running_server_and_what_it_leaves(tmp_path, lgi):
    write_project(tmp_path)
    said = {"messages": [{"role": "user", "content": "Weather in Oslo?"}]}
    with dev_server(tmp_path) as server:
        talk = server.run(server.thread(), "transcript", input=said)
        odd = server.run(server.thread(), "pickled", input={"data": {}})
        endless = server.run(server.thread(), "linear", input={"log": []}, config={"recursion_limit": 1})
        deadline = time.monotonic() + 120
        while [each["status"] for each in lgi("threads", tmp_path, "--json").json] != ["failed", "done", "done"]:
            assert time.monotonic() < deadline, "the server never flushed"
            time.sleep(0.5)
    with Inspector(tmp_path) as folder:
        assert [message["content"] for message in folder.value(talk, "messages")] == ["Weather in Oslo?", "Hello."]
        assert [(each.before, each.after) for each in folder.diff(talk).changes] == [("Hi.", "Hello.")]
        assert folder.value(odd, "data.share")["$type"] == "fractions.Fraction"
        assert "GraphRecursionError" in next(each.error for each in folder.threads() if each.thread_id == endless)
        assert folder.replay(talk, 0, out=tmp_path / "run.sqlite").status == "done"
