"""Routers and error handlers that raise."""

from langgraph.graph import START
from langgraph.types import interrupt

from .kit import case, fail, graph_case, invoke, routed, wired


@graph_case("failed", words=("'sort'", "KeyError", "conditional edge"), since=(0, 6))
def router_that_raises():
    return routed(wired(START, "sort", bill=None), "sort", lambda _: "Bill", {"bill": "bill"})


@graph_case("failed", words=("conditional edge from START",), since=(0, 6))
def router_from_start_that_raises():
    return routed(wired(bill=None), START, fail, ["bill"])


@case("failed", words=("none of its targets ran",), since=(0, 6))
def router_skipped_on_resuming(saver, config):
    graph = router_that_raises().compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, None, config)


@case(since=(0, 6))
def router_that_works_when_replayed(saver, config):
    choices = ["bill", "Bill"]
    builder = routed(wired(START, "sort", bill=None), "sort", lambda _: choices.pop(), {"bill": "bill"})
    graph = builder.compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, None, graph.get_state(config).config)


@case("interrupted?")
def retried_beside_a_question(saver, config):
    errors = [KeyError("once")]

    def flaky(_):
        if errors:
            raise errors.pop()
        return {"ok": True}

    graph = wired(START, "flaky", START, "ask", flaky=flaky, ask=lambda _: interrupt("?")).compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, None, config)


def handled(handler, *edges, **nodes):
    return wired(START, "pay", *edges, pay={"action": fail, "error_handler": handler}, **nodes)


@graph_case(since=(1, 3))
def error_that_is_handled():
    return handled(lambda _: {"ok": False})


@graph_case("failed", words=("handler of the node 'pay'", "IndexError", "handling KeyError"), since=(1, 3))
def handler_that_raises():
    return handled(lambda _: [][0])


@graph_case("interrupted?", words=("handler of the node 'pay'", "again?"), since=(1, 3))
def handler_that_asks():
    return handled(lambda _: {"text": interrupt("again?")})


@graph_case("interrupted?", since=(1, 3))
def handled_beside_a_question():
    return handled(lambda _: {"ok": False}, START, "ask", ask=lambda _: interrupt("?"))
