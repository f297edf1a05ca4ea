"""More work than was meant."""

import threading
import time

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import END, START
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt

from .kit import RELEASE, case, deferred, graph_case, invoke, jumping, routed, wired

# repeated-task

UNEVEN = (START, "words", START, "photo", "photo", "resize")


@graph_case("repeated-task", words=("'publish' ran twice", "after 'words'", "after 'resize'"))
def uneven_fan_in():
    return wired(*UNEVEN, "words", "publish", "resize", "publish", "publish", "notify")


@graph_case("repeated-task", turns=False)
def uneven_fan_in_on_the_second_round():
    builder = wired(START, "boss", "words", "sum", "resize", "sum", photo=None, boss=lambda s: {"n": s["n"] + 1})
    builder = routed(builder, "boss", lambda state: ["words", "resize" if state["n"] == 1 else "photo"])
    builder.add_edge("photo", "resize")
    return routed(builder, "sum", lambda state: "boss" if state["n"] < 2 else END)


@graph_case("repeated-task?")
def node_that_follows_each_of_two():
    return wired(START, "a", "a", "b", "a", "audit", "b", "audit")


@graph_case()
def uneven_join():
    return wired(*UNEVEN, ["words", "resize"], "publish")


@graph_case(since=(0, 4, 8))
def uneven_fan_in_that_is_deferred():
    return wired(*UNEVEN, "words", "publish", "resize", "publish", publish=deferred("publish"))


@graph_case()
def even_fan_in_within_a_loop():
    edges = (START, "boss", "boss", "a", "boss", "b", "a", "sum", "b", "sum")
    return routed(wired(*edges, sum=lambda s: {"n": s["n"] + 1}), "sum", lambda s: "boss" if s["n"] < 3 else END)


@graph_case()
def loop_beside_another_branch():
    builder = wired(START, "tick", START, "a", "a", "b", tick=lambda state: {"n": state["n"] + 1})
    return routed(builder, "tick", lambda state: "tick" if state["n"] < 4 else END)


@graph_case()
def sends_from_two_steps():
    builder = routed(wired(*UNEVEN, work=None), "words", lambda _: [Send("work", {})])
    return routed(builder, "resize", lambda _: [Send("work", {})])


def with_tools(*names, node=None):
    paid = threading.Event()

    @tool
    def pay(amount: int) -> str:
        """Pay."""
        paid.set()
        return "paid"

    @tool
    def ask(question: str) -> str:
        """Ask a person."""
        if "pay" in names:
            paid.wait(30)
            time.sleep(0.05)
        return interrupt(question)

    def model(state):
        arguments = {"pay": {"amount": 40}, "ask": {"question": "Which address?"}}
        calls = [{"name": name, "args": arguments[name], "id": f"call-{n}"} for n, name in enumerate(names)]
        return {"messages": [AIMessage("done") if state["messages"] else AIMessage("", tool_calls=calls)]}

    tools = ToolNode([pay, ask])
    builder = wired(START, "model", "tools", "model", model=model, tools=node(pay) if node else tools)
    return routed(builder, "model", tools_condition)


def answered(builder, saver, config):
    graph = builder.compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, Command(resume="home"), config)


@case("repeated-task?", "repeated-task", words=('pay({"amount": 40})',))
def tool_beside_one_that_asks(saver, config):
    answered(with_tools("pay", "ask"), saver, config)


@case("repeated-task?", "repeated-task", words=("subgraph",))
def tool_beside_one_that_asks_in_a_subgraph(saver, config):
    answered(wired(START, "team", team=with_tools("pay", "ask").compile()), saver, config)


@case()
def only_a_tool_that_asks(saver, config):
    answered(with_tools("ask"), saver, config)


@case()
def tools_that_wait_for_approval(saver, config):
    def approving(pay):
        def node(state):
            interrupt({"approve": (calls := state["messages"][-1].tool_calls)})
            return {"messages": [ToolMessage(pay.invoke(call["args"]), tool_call_id=call["id"]) for call in calls]}

        return node

    answered(with_tools("pay", "pay", node=approving), saver, config)


def paying_in_an_entrypoint(saver, config, wrap):
    from langgraph.func import entrypoint

    @tool
    def pay(amount: int) -> str:
        """Pay."""
        return "paid"

    def charge():
        return pay.invoke({"amount": 40})

    workflow = entrypoint(checkpointer=saver)(lambda _: [wrap(charge), interrupt("?")])
    workflow.invoke("go", config)
    workflow.invoke(Command(resume="yes"), config)


@case("", "repeated-task", since=(0, 4))
def tool_before_a_question_in_an_entrypoint(saver, config):
    paying_in_an_entrypoint(saver, config, lambda charge: charge())


@case(since=(0, 4))
def tool_in_a_task_before_a_question(saver, config):
    from langgraph.func import task

    paying_in_an_entrypoint(saver, config, lambda charge: task(charge)().result())


# goto-and-edge


@graph_case("goto-and-edge?", "goto-and-edge", words=("'check'", "'refuse'", "'ship'"), since=(0, 4))
def goto_beside_an_edge():
    return wired(START, "check", "check", "ship", check=jumping("refuse", ["refuse"]), refuse=None)


@case("goto-and-edge" if RELEASE < (0, 3) else "goto-and-edge?", "goto-and-edge")
def goto_beside_an_edge_on_one_turn(saver, config):
    check = {
        "action": lambda s: Command(goto=() if s["ok"] else "refuse", update={"n": 1}),
        "destinations": ("refuse",),
    }
    builder = wired(START, "check", "check", "ship", "ship", "mail", "refuse", "mail", check=check)
    for ok in (True, False):
        invoke(builder.compile(checkpointer=saver), {"ok": ok}, config)


@graph_case("write-conflict", "goto-and-edge write-conflict", inside=False, turns=False, since=(0, 6))
def goto_beside_an_edge_and_both_write():
    nodes = {name: lambda _, name=name: {"text": name} for name in ("ship", "refuse")}
    return wired(START, "check", "check", "ship", check=jumping("refuse", ["refuse"]), **nodes)


@graph_case("goto-and-edge?", "", since=(0, 4))
def goto_with_two_targets():
    return wired(START, "check", check=jumping(["a", "b"], "ab"), a=None, b=None)


@graph_case()
def goto_to_the_edges_own_target():
    return wired(START, "check", "check", "ship", check=jumping("ship", ["ship"]))


@graph_case()
def fan_out_that_meets_again():
    return wired(START, "plan", "plan", "a", "plan", "b", "a", "sum", "b", "sum")


@graph_case()
def router_beside_an_edge():
    return routed(wired(START, "plan", "plan", "a", ["a", "b"], "sum"), "plan", lambda _: "b", ["b"])


@graph_case(since=(0, 4, 8))
def sends_beside_an_edge_to_a_deferred_node():
    return wired(START, "plan", "plan", "sum", plan=jumping([Send("a", {})], "a"), a=None, sum=deferred("sum"))
