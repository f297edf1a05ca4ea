import msgspec
import pytest

import inspector
from inspector import Inspector, InspectorError
from tests.helpers import run_values, saver_at


def test_the_released_names_stay():
    assert set(inspector.__all__) >= {"Change", "Diff", "Inspector", "InspectorError", "Snapshot", "Task", "ThreadInfo"}


def test_the_api_and_the_commands_agree(demo, lgi):
    with Inspector(demo) as api:
        pairs = [
            (api.threads(), ["threads", demo]),
            (list(api.history("support", values=True)), ["history", demo, "support", "--values"]),
            (api.show("research-f", 0, ns="team"), ["show", demo, "research-f", 0, "--ns", "team"]),
            (api.diff("trip", 4, against=0), ["diff", demo, "trip", 0, 4]),
            (api.value("trip", "__previous__.budget"), ["show", demo, "trip", "--path", "__previous__.budget"]),
        ]
    for result, command in pairs:
        assert msgspec.to_builtins(result) == lgi(*command, "--json").json


@pytest.mark.parametrize("in_memory", [True, False])
def test_a_saver_is_read_as_it_writes_and_is_left_open(db, in_memory):
    with saver_at(":memory:" if in_memory else db) as saver:
        with Inspector(saver) as api:
            assert api.threads() == []
            assert saver.conn.execute("SELECT count(*) FROM sqlite_master").fetchone() == (0,)
            run_values(saver, "a", "b")
            (change,) = api.diff("t").changes
            assert (change.path, change.before, change.after, change.nodes) == ("value", "a", "b", ["n2"])
        run_values(saver, "c", thread="later")


def test_bad_input_raises_the_public_error(demo):
    with pytest.raises(InspectorError, match="an InMemorySaver or a SqliteSaver"):
        Inspector({})
    with pytest.raises(InspectorError, match="not a status"):
        Inspector(demo).threads("broken")
    with pytest.raises(InspectorError, match="no thread"):
        Inspector(demo).history("nobody")
