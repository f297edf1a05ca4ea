"""Seeded conversations with real agents, in which nothing goes wrong."""

import random

from langchain.agents.middleware import ModelCallLimitMiddleware, TodoListMiddleware, ToolRetryMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import inspector
from tests import agents
from tests.analysis.doctor.helpers import findings, seeds
from tests.helpers import on


def converse(seed, saver):
    chance = random.Random(seed)
    if seed % 4 == 0:
        agent, said = agents.deep(saver), ["cells", "two makers", "two big ones"]
    else:
        extras = [ModelCallLimitMiddleware(run_limit=50), TodoListMiddleware(), ToolRetryMiddleware()]
        agent = agents.shop(saver, chance.sample(extras, chance.randint(0, 3)))
        said = ["where is it", "refund it", "chat a bit", "badarg recovers"]
    durability = chance.choice(["sync", "async", "exit"])
    for text in chance.sample(said, chance.randint(1, 1 if seed % 4 == 0 else 3)):
        result = agent.invoke({"messages": [("user", text)]}, on(f"seed {seed}"), durability=durability)
        while "__interrupt__" in result:
            decisions = [{"type": "approve"}] * 2
            result = agent.invoke(Command(resume={"decisions": decisions}), on(f"seed {seed}"), durability=durability)


def test_no_finding_from_the_rows_or_from_a_recording(db):
    saver = InMemorySaver()
    with inspector.record(db):
        for seed in seeds("0-40"):
            converse(seed, saver)
    assert findings(saver) == []
    assert findings(db) == []
