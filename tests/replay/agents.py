"""Agents of langchain and deepagents on scripted models. What the user says steers the script."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command

from tests.replay.project import ran


class Scripted(BaseChatModel):
    """Makes the calls that `script` gives for the user's words, and then repeats their results."""

    script: Any
    _llm_type = property(lambda _: "scripted")

    def bind_tools(self, *_, **__):
        return self

    def _generate(self, messages, *_, **__):
        if messages[-1].type == "human":
            calls = enumerate(self.script(messages[-1].text))
            reply = AIMessage("", tool_calls=[{"name": name, "args": args, "id": f"c{n}"} for n, (name, args) in calls])
        else:
            reply = AIMessage(" + ".join(message.text for message in messages if message.type == "tool"))
        return ChatResult(generations=[ChatGeneration(message=reply)])


@tool
def search(query: str) -> str:
    """Search."""
    if query == "down" and not os.environ.get("FIXED"):
        time.sleep(1)  # so that the tasks beside it finish
        raise TimeoutError("search timed out")
    ran(f"search {query}")
    return f"found {query}"


@tool
def publish(page: str) -> str:
    """Publish."""
    ran(f"publish {page}")
    return f"published {page}"


def worker_model():
    """`a&!b` searches for a and publishes b."""
    return Scripted(
        script=lambda text: [
            ("publish", {"page": word[1:]}) if word.startswith("!") else ("search", {"query": word})
            for word in text.split("&")
        ]
    )


def worker(decisions=("approve", "edit", "reject"), **options):
    review = HumanInTheLoopMiddleware({"publish": {"allowed_decisions": list(decisions)}}, **options)
    return create_agent(worker_model(), [search, publish], middleware=[review])


def per_call():
    return worker(interrupt_mode="per_call")


def deep():
    """Gives each word to a subagent."""
    from deepagents import create_deep_agent  # slow to import, and each replay loads this module afresh

    helper = {"name": "helper", "description": "Helps.", "system_prompt": "Help.", "tools": [search, publish]}
    return create_deep_agent(
        Scripted(
            script=lambda text: [("task", {"description": word, "subagent_type": "helper"}) for word in text.split()]
        ),
        subagents=[{**helper, "model": worker_model()}],
        interrupt_on={"publish": True},
    )


def builds_its_helper():
    @tool
    def delegate(job: str) -> str:
        """Delegate."""
        return worker().invoke({"messages": [("user", job)]})["messages"][-1].text

    return create_agent(
        Scripted(script=lambda text: [("delegate", {"job": word}) for word in text.split()]), [delegate]
    )


def write(path, name, said, *answers):
    with SqliteSaver.from_conn_string(str(path)) as saver, contextlib.suppress(TimeoutError):
        graph = globals()[name]().copy(update={"checkpointer": saver})
        for given in ({"messages": [("user", said)]}, *(Command(resume=answer) for answer in answers)):
            graph.invoke(given, {"configurable": {"thread_id": "t"}})
    Path(os.environ["TRACE"]).write_text("")


def results(path, name):
    """The tools' results, as LangGraph itself reads them back."""
    with SqliteSaver.from_conn_string(str(path)) as saver:
        state = globals()[name]().copy(update={"checkpointer": saver}).get_state({"configurable": {"thread_id": "t"}})
    return [message.text for message in state.values["messages"] if message.type == "tool"]
