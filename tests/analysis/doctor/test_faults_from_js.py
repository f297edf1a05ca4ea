from inspector import Inspector
from tests.helpers import CORPUS


def test_each_thread_gets_the_rule_that_it_is_named_after():
    path = CORPUS / "js-faults.sqlite"
    with Inspector(path) as opened:
        threads = [thread.thread_id for thread in opened.threads()]
        found = [(each.thread_id, each.rule) for each in opened.doctor() if each.rule != "failed"]
    assert len(threads) == 10
    assert sorted(found) == sorted((name, name.split()[0]) for name in threads if not name.startswith("healthy"))
