"""Tasks and keys that are dropped."""

from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.managed import RemainingSteps
from langgraph.types import Command, Send, interrupt
from typing_extensions import TypedDict

from .kit import RELEASE, State, case, graph_case, invoke, jumping, routed, wired
from .routes import asking_then

# dropped-task


def edited(builder, saver, config, values, before="send", **options):
    graph = builder.compile(checkpointer=saver, interrupt_before=[before])
    invoke(graph, {"text": "Dear Sir, helo", "n": 1, "ok": True}, config)
    graph.update_state(config, values, **options)
    invoke(graph, None, config)
    return graph


def drafted():
    return wired(START, "draft", "other", END, draft=jumping("send", ["send", "other"]), send=None)


@case("dropped-task", words=("'send' was due", "'draft'"))
def edit_after_a_goto(saver, config):
    edited(drafted(), saver, config, {"text": "Dear Sir, hello"})


@case("dropped-task?", "dropped-task", since=(0, 4))
def edit_of_a_number_after_a_goto(saver, config):
    edited(drafted(), saver, config, {"n": 40})


@case("dropped-task?", "dropped-task", since=(0, 4))
def edit_after_a_command_with_sends(saver, config):
    edited(wired(START, "draft", draft=jumping([Send("send", {})], ["send"]), send=None), saver, config, {"n": 40})


@case("dropped-task", words=("subgraph 'team'",), since=(0, 4))
def edit_inside_a_subgraph(saver, config):
    graph = wired(START, "team", team=drafted().compile(interrupt_before=["send"])).compile(checkpointer=saver)
    invoke(graph, {"text": "Dear Sir, helo"}, config)
    graph.update_state(graph.get_state(config).tasks[0].state, {"text": "Dear Sir, hello"})
    invoke(graph, None, config)


@case()
def edit_before_a_fixed_edge(saver, config):
    edited(wired(START, "draft", "draft", "send"), saver, config, {"text": "Dear Sir, hello"})


@case("dropped-task?", "")
def edit_that_makes_the_router_end(saver, config):
    builder = routed(wired(START, "draft", send=None), "draft", lambda state: "send" if state["ok"] else END)
    edited(builder, saver, config, {"ok": False})


@case()
def edit_that_makes_the_router_choose_another(saver, config):
    builder = routed(wired(START, "draft", send=None, bin=None), "draft", lambda s: "send" if s["ok"] else "bin")
    edited(builder, saver, config, {"ok": False})


@case("dropped-task", words=("step 6",), since=(0, 6))
def edit_after_a_goto_on_a_later_turn(saver, config):
    graph = drafted().compile(checkpointer=saver, interrupt_before=["send"])
    for given in ({"n": 1}, None):
        invoke(graph, given, config)
    edited(drafted(), saver, config, {"text": "Dear Sir, hello"})


# 0.6.6 stores the second edit just as later releases store one that drops the task.
@case("dropped-task?" if (0, 3) < RELEASE < (0, 6) else "dropped-task" if RELEASE == (0, 6, 6) else "")
def edit_as_the_node_that_was_due(saver, config):
    graph = edited(drafted(), saver, config, {"text": "Dear Sir, hello"}, as_node="send")
    invoke(graph, {"n": 1}, config)
    graph.update_state(config, {"text": "Dear Sir, hullo"}, as_node="send")


@case()
def edit_as_another_node(saver, config):
    edited(drafted(), saver, config, {"text": "Dear Sir, hello"}, as_node="other")


@case(since=(0, 4))
def edit_that_clears_the_tasks(saver, config):
    edited(drafted(), saver, config, None, as_node=END)


@case(since=(0, 4))
def edit_that_a_goto_makes_good(saver, config):
    invoke(edited(drafted(), saver, config, {"text": "Dear Sir, hello"}), Command(goto="send"), config)


# dropped-key


@graph_case("dropped-key", given={"n": 1, "txet": "hi"}, words=("'txet'",), inside=False)
def misspelt_input():
    return wired(START, "a")


class Narrow(TypedDict, total=False):
    n: int


def narrowed():
    builder = StateGraph(State, **{"input_schema" if RELEASE >= (0, 6) else "input": Narrow})
    builder.add_node("a", lambda _: {"text": "kept"})
    builder.add_edge(START, "a")
    return builder


@case("dropped-key", words=("the input schema does not",))
def key_outside_the_input_schema(saver, config):
    graph = narrowed().compile(checkpointer=saver)
    invoke(graph, {"n": 1}, config)
    invoke(graph, {"n": 1, "text": "new"}, config)


@case()
def result_given_as_the_next_input(saver, config):
    graph = narrowed().compile(checkpointer=saver)
    invoke(graph, graph.invoke({"n": 1}, config), config)


def calling(given):
    inner = wired(START, "a", schema=Narrow, a=lambda _: {"n": 2}).compile()
    return wired(START, "team", team=lambda state, config: inner.invoke(given(state), config))


@graph_case("dropped-key", words=("subgraph", "'limit'"))
def key_that_a_subgraph_lacks():
    return calling(lambda _: {"n": 1, "limit": "ten"})


class Managed(State):
    left: RemainingSteps


@graph_case(given={"n": 1, "text": "the parent's own"})
def subgraph_with_fewer_keys(schema=State):
    inner = wired(START, "a", schema=Narrow, a=lambda _: {"n": 2}).compile()
    return wired(START, "team", schema=schema, team=inner)


@graph_case()
def subgraph_that_is_handed_a_managed_value():
    return subgraph_with_fewer_keys(Managed)


@graph_case()
def node_that_returns_its_subgraphs_private_keys():
    class Private(Narrow):
        scratch: str

    inner = wired(START, "a", schema=Private, a=lambda _: {"scratch": "x"}).compile()
    return wired(START, "team", team=lambda state, config: inner.invoke({"n": 1}, config))


@graph_case("", "dropped-key")
def node_that_returns_an_unknown_key():
    return wired(START, "find", find=lambda _: {"discount": 30, "n": 1})


@graph_case("", "dropped-key?")
def key_that_is_only_for_the_router():
    return routed(wired(START, "a", a=lambda _: {"go": "b", "n": 1}, b=None), "a", lambda state: state["go"])


@graph_case()
def node_that_returns_what_it_was_sent():
    builder = wired(START, "split", work=lambda job: {**job, "log": ["done"]})
    return routed(builder, "split", lambda _: [Send("work", {"page": 1})])


@case("dropped-key", words=("Command's update", "'okay'"), since=(0, 4))
def misspelt_update_as_input(saver, config):
    asking_then(saver, config, Command(resume="yes", update={"okay": True}))


@case(since=(0, 4))
def untracked_input(saver, config):
    from langgraph.channels import UntrackedValue

    class WithClient(State):
        client: Annotated[str, UntrackedValue]

    invoke(wired(START, "a", schema=WithClient).compile(checkpointer=saver), {"client": "c", "log": []}, config)


@case(since=(0, 4))
def entrypoint_with_any_input(saver, config):
    from langgraph.func import entrypoint, task

    @task
    def double(number):
        return 2 * number

    @entrypoint(checkpointer=saver)
    def workflow(given):
        return {"sum": double(given["a"]).result() + double(given["b"]).result() + interrupt("more?")}

    for _ in range(2):
        workflow.invoke({"a": 1, "b": 2}, config)
        workflow.invoke(Command(resume=1), config)
