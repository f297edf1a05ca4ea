from collections import Counter

import inspector
from tests import agents
from tests.tui.driver import opened


def test_a_deep_agents_messages_imply_its_recorded_calls(db, tmp_path, lgi):
    with inspector.record(tmp_path / "run.sqlite") as path:
        agents.ask(db, agents.deep, "two topics")
    plain, recorded = inspector.Inspector(db), inspector.Inspector(path)

    def tally(calls):
        return Counter((c.kind, c.kind == "tool" and c.name, c.node, c.ns, c.checkpoint_id, c.step) for c in calls)

    assert tally(plain.calls("t")) == tally(recorded.calls("t"))
    step = next(call.step for call in recorded.calls("t") if call.name == "task")
    assert tally(plain.calls("t", step)) == tally(recorded.calls("t", step))
    assert Counter(call.name for call in recorded.calls("t", step) if call.kind == "tool") == {
        "task": 2,
        "web_search": 4,
    }
    assert "researcher|model" in lgi("calls", path, "t").out


def test_a_tool_that_raised_is_inferred_from_its_task(db):
    calls = inspector.Inspector(agents.ask(db, agents.shop, "toolerr")).calls("t")
    failed = [(call.name, call.request, call.error) for call in calls if call.error]
    assert failed == [("get_order", {"order_id": "BAD"}, "ConnectionError: orders-db: connection refused")]


async def test_a_tasks_row_shows_only_its_own_subagent(db, tmp_path):
    with inspector.record(tmp_path / "run.sqlite") as path:
        agents.ask(db, agents.deep, "two topics")
    for source in (db, path):
        async with opened(source, size=(160, 48)) as ui:
            await ui.click("#details", "Calls")
            await ui.click("#timeline", "task(researcher)×2")
            assert all(
                f'web_search(query="Study {topic}")' in ui.text("#details") for topic in ("rivals", "two topics")
            )
            await ui.press("j")
            assert 'web_search(query="Study two topics")' in ui.text("#details")
            assert "rivals" not in ui.text("#details")
