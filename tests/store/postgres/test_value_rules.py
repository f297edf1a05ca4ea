"""The rules about values, where each channel's value and each write is a row of its own."""

import pytest
from langchain_core.messages import AIMessage
from make_corpus import chain
from more_scenarios import run

from tests.analysis.doctor import test_ineffective_write as clearing
from tests.analysis.doctor import test_replaced_messages as wiping
from tests.analysis.doctor.chats import Refused
from tests.helpers import on, run_values


def test_faults_in_values_and_messages(pg, lgi):
    def refuse(state):
        if len(state["messages"]) > 1:
            raise Refused("ValidationException('The content field in the Message object at messages.1 is empty.')")
        return {"messages": [AIMessage("")]}

    with pg.saver() as saver:
        builder = chain(clearing.State, look=clearing.look, reset=clearing.writes([]))
        run(builder, saver, on("ineffective-write"), *clearing.TURNS)
        run(chain(wiping.Plain, chat=wiping.reply), saver, on("replaced-messages"), *wiping.TURNS)
        run(chain(wiping.MessagesState, chat=refuse), saver, on("suspect-message"), *wiping.TURNS, ignoring=[Refused])
    found = [finding for finding in lgi("doctor", pg.url, "--json").json if finding["rule"] != "failed"]
    assert [finding["rule"] for finding in found] == [finding["thread_id"] for finding in found]
    assert len(found) == 3


@pytest.mark.parametrize("table", ["checkpoint_blobs", "checkpoint_writes"])
def test_a_damaged_row(pg, lgi, table):
    with pg.saver() as saver:
        run_values(saver, ["first"], ["second"], ["third"])
    pg.sql(f"UPDATE {table} SET blob = substr(blob, 1, 4) WHERE position('second' IN blob) > 0")
    (finding,) = lgi("doctor", pg.url, "--json").json
    assert (finding["rule"], finding["path"]) == ("damaged", "value")
    assert "Skipped 1" in lgi("search", pg.url, "first").err
