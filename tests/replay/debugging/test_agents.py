"""Nodes that are LangChain's own code."""

import subprocess

import pytest

from tests.recording.programs import LGI, lgi_run, script

AGENT = '''
import asyncio, os, sys
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, before_model, wrap_model_call
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool

def note(what):
    with open(os.environ["TRACE"], "a") as trace:
        print(what, file=trace)

class Model(BaseChatModel):
    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, *args, **kwargs):
        return self

    def _generate(self, messages, *args, **kwargs):
        note("model")
        calls = [{"name": name, "args": {"order": "A1"}, "id": name} for name in ("look_up", "refund")]
        reply = AIMessage("done") if messages[-1].type == "tool" else AIMessage("", tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])

@tool
def look_up(order: str) -> str:
    """Find an order."""
    note("look_up")
    return "found"

@tool
def refund(order: str) -> str:
    """Pay it back."""
    note("refund")
    return "paid"

@wrap_model_call
def around(request, handler):
    return handler(request)

@before_model
def before(state, runtime):
    return None

plain = create_agent(Model(), [look_up, refund])
approval = HumanInTheLoopMiddleware({"other": True})
wrapped = create_agent(Model(), [look_up, refund], middleware=[before, around, approval])
'''
RUNS = """
if __name__ == "__main__":
    given = {"messages": [("user", "refund A1")]}
    plain.invoke(given)
    wrapped.invoke(given)
    asyncio.run(plain.ainvoke(given))
"""
PLAIN, WRAPPED, ASYNC = "run-1", "run-2", "run-3"


@pytest.fixture(scope="module")
def debug(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRACE", str(folder / "trace"))
        assert lgi_run("--out", "run.sqlite", script(folder, RUNS, before=AGENT), cwd=folder).returncode == 0

    def call(commands, *words, status=0):
        command = [*LGI, "debug", folder / "run.sqlite", *words]
        result = subprocess.run(
            command, input=commands.replace("; ", "\n"), capture_output=True, text=True, timeout=120
        )
        assert result.returncode == status, result.stderr
        return result.stdout + result.stderr

    return call


@pytest.mark.parametrize("thread", [PLAIN, ASYNC])
def test_the_model_node_stops_at_its_call_and_none_is_made(debug, trace, thread):
    shown = debug("p input[0].content; p len(node_input['messages']); c", thread, "1")
    assert "'model' is library code, so this is where it calls the model." in shown
    assert "\n'refund A1'\n" in shown
    assert "\n1\n" in shown
    assert ("Calls: 4 reused, 0 live" in shown, trace()) == (True, [])


@pytest.mark.parametrize(
    ("node", "line"), [("model", "return handler(request)"), ("before.before_model", "return None")]
)
def test_it_stops_in_the_users_middleware(debug, node, line):
    assert f"-> {line}\n" in debug("q", WRAPPED, "--node", node)


def test_a_node_with_none_of_the_users_code(debug):
    shown = debug("p len(node_input['messages']); c", WRAPPED, "--node", "HumanInTheLoopMiddleware.after_model")
    assert "ran no line of yours to stop on" in shown
    assert "\n5\n" in shown


def test_a_tools_body_does_not_run_unasked(debug, trace):
    shown = debug("p input['args']; c", PLAIN, "--node", "refund")
    assert "{'order': 'A1'}" in shown
    assert "stop on its first line, type: live" in shown
    assert trace() == []


@pytest.mark.parametrize("thread", [PLAIN, ASYNC])
@pytest.mark.parametrize(("first", "flags"), [("live; ", []), ("", ["--live", "refund"])])
def test_a_live_tool_stops_on_its_first_line(debug, trace, thread, first, flags):
    shown = debug(f"{first}p order; c", thread, "--node", "refund", *flags)
    assert "-> note(\"refund\")\n(Pdb) p order\n'A1'\n" in shown
    assert trace() == ["refund"]


def test_a_changed_prompt_stops_the_run_as_in_a_replay(debug, trace):
    shown = debug("c", PLAIN, "1", "--set", "messages[0].content=hello", status=1)
    assert ("was sent another request" in shown, trace()) == (True, [])
