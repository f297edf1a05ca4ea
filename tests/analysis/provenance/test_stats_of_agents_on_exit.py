import pytest

from inspector import Inspector
from tests import agents


@pytest.mark.parametrize("build", [agents.shop, agents.deep])
def test_an_agent_saved_on_exit_has_the_tokens_of_its_messages(db, build):
    found = Inspector(agents.ask(db, build, "one", "another", durability="exit"))
    replies = [message for message in found.value("t", "messages") if message["type"] == "ai"]
    assert sum(row.input_tokens for row in found.stats("t")) == 10 * len(replies) > 0
