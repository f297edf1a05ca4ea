"""Routes that lead nowhere, and joins that wait."""

from langgraph.graph import END, START
from langgraph.types import Command, Send, interrupt

from .kit import case, deferred, graph_case, invoke, jumping, routed, wired

# unknown-route


@graph_case("unknown-route", words=("'sort'", "'refunds'"))
def misspelt_route():
    return routed(wired(START, "sort", refund=None), "sort", lambda _: "refunds")


@graph_case("unknown-route", words=("'refunds'",))
def misspelt_goto():
    return wired(START, "sort", sort=jumping("refunds", ["refund"]), refund=None)


@graph_case("unknown-route", words=("'Mail'",))
def one_of_several_routes_misspelt():
    return routed(wired(START, "sort", save=None, mail=None), "sort", lambda _: ["save", "Mail"])


@graph_case("unknown-route", words=("'True'",))
def router_that_returns_a_flag():
    return routed(wired(START, "sort", save=None), "sort", lambda _: True)


@graph_case("unknown-route?", words=("'END'",))
def end_as_a_text():
    return routed(wired(START, "sort"), "sort", lambda _: "END")


@graph_case()
def routes_to_the_end():
    return routed(wired(START, "sort", "sort", "leave", leave=jumping(END, [END])), "sort", lambda _: END)


@case("unknown-route", words=("Did you mean 'refund'", "At step 5"))
def misspelt_on_a_later_turn(saver, config):
    graph = routed(wired(START, "sort", refund=None), "sort", lambda state: state["text"]).compile(checkpointer=saver)
    for text in ("refund", "refnud", "refund"):
        invoke(graph, {"text": text}, config)


@case("unknown-route", words=("'refund'",))
def node_renamed_between_turns(saver, config):
    for name in ("refund", "pay_back"):
        builder = routed(wired(START, "sort", **{name: None}), "sort", lambda _: "refund")
        invoke(builder.compile(checkpointer=saver), {"n": 0}, config)


def handing_over(**command):
    inner = wired(START, "pick", pick=lambda _: Command(goto="bill", **command)).compile()
    return routed(wired("bill", "team2", team={"action": inner, "destinations": ("bill",)}), START, lambda s: s["text"])


@case("unknown-route", words=("The graph around it",))
def goto_that_forgets_the_parent(saver, config):
    graph = handing_over().compile(checkpointer=saver)
    invoke(graph, {"text": "team"}, config)
    invoke(graph, {"text": "bill"}, config)


@case()
def goto_to_the_parent(saver, config):
    invoke(handing_over(graph=Command.PARENT).compile(checkpointer=saver), {"text": "team"}, config)


def sending(*nodes):
    return routed(wired(START, "split", work=None), "split", lambda _: [Send(node, {"n": 1}) for node in nodes])


@graph_case("unknown-route", words=("Send to 'wrok'", "Did you mean 'work'"), since=(0, 4))
def one_send_misspelt():
    return sending("work", "wrok")


@case("unknown-route? unfinished", "unknown-route", since=(0, 4))
def every_send_misspelt(saver, config):
    invoke(sending("wrok", "wrok").compile(checkpointer=saver), {"n": 0}, config)


@graph_case()
def sends():
    return sending("work", "work")


def asking_then(saver, config, command):
    builder = routed(wired(START, "ask", ask=lambda _: {"text": interrupt("?")}, also=None), "ask", lambda _: END)
    graph = builder.compile(checkpointer=saver)
    invoke(graph, {"n": 0}, config)
    invoke(graph, command, config)


@case("unknown-route", words=("Command given as input",), since=(0, 4))
def misspelt_goto_as_input(saver, config):
    asking_then(saver, config, Command(resume="yes", goto="alos"))


@case(since=(0, 4))
def goto_and_update_as_input(saver, config):
    asking_then(saver, config, Command(resume="yes", goto="also", update={"ok": True}))


# unfilled-join


def joined(router, **nodes):
    return routed(wired(START, "plan", ["web", "files"], "write", **nodes), "plan", router, ["web", "files"])


@graph_case("unfilled-join", words=("'write' waited for 'files'", "Only 'web'"), turns=False)
def join_with_a_source_skipped():
    return joined(lambda _: ["web"])


@graph_case("unfilled-join", since=(0, 4, 8))
def deferred_join_with_a_source_skipped():
    return joined(lambda _: ["web"], write=deferred("write"))


@graph_case()
def join_that_fires():
    return joined(lambda _: ["web", "files"])


@graph_case()
def join_that_nothing_reaches():
    return joined(lambda _: [])


@graph_case(turns=False)
def join_whose_node_is_reached_another_way():
    return routed(joined(lambda _: ["web"]), "web", lambda _: "write", ["write"])


@graph_case("interrupted?")
def join_that_waits_for_an_answer():
    return wired(START, "a", START, "b", "b", "ask", ["a", "ask"], "write", ask=lambda _: interrupt("?"))


@case("unfilled-join", words=("at step 7",))
def join_unfilled_on_a_middle_turn(saver, config):
    graph = joined(lambda state: state["items"]).compile(checkpointer=saver)
    for items in (["web", "files"], ["files"], ["web", "files"]):
        invoke(graph, {"items": items}, config)


@case("unfilled-join?")
def join_fed_across_turns(saver, config):
    graph = joined(lambda state: state["items"]).compile(checkpointer=saver)
    for items in (["web"], ["files"]):
        invoke(graph, {"items": items}, config)


@case("unfilled-join", since=(0, 6))
def join_unfilled_in_a_run_saved_on_exit(saver, config):
    graph = joined(lambda state: state["items"]).compile(checkpointer=saver)
    for items in (["web", "files"], ["files"]):
        invoke(graph, {"items": items}, config, durability="exit")


@graph_case("unfilled-join unknown-route", turns=False)
def join_behind_a_misspelt_route():
    return routed(wired(START, "plan", ["web", "files"], "write"), "plan", lambda _: ["web", "file"])
