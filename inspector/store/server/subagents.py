"""Graphs that run inside a tool, as subagents do. The server names no namespace for them, but answers for one."""

from msgspec.structs import replace

from inspector.store.server.packing import value_of
from inspector.store.server.states import State, Task

_TOOL_NODE = "tools"
# deepagents starts its subagents with this tool.
_DELEGATING = "task"
States = dict[str, dict[str, State]]


class Guesses:
    """Each guess costs a request, so a tool that has once answered without a graph is not asked about again."""

    def __init__(self) -> None:
        # By the namespace that a task would have. None until its tool has answered.
        self._tools: dict[str, str | None] = {}
        self._runs_a_graph: dict[str | None, bool] = {_DELEGATING: True, None: True}
        self._found: set[str] = set()

    def of(self, state: State, task: Task) -> str | None:
        if task.name != _TOOL_NODE or not task.id:
            return None
        self._tools[ns := _namespace(state, task)] = _tool_of(task)
        return ns

    def is_worth_asking(self, ns: str) -> bool:
        return self._runs_a_graph.get(self._tools.get(ns), True)

    def is_expected(self, ns: str) -> bool:
        """Whether a refusal means that something is missing."""
        return ns in self._found or self._tools.get(ns, _DELEGATING) == _DELEGATING

    def note(self, ns: str, is_found: bool) -> None:
        if ns in self._tools:
            self._runs_a_graph.setdefault(self._tools[ns], is_found)
            if is_found:
                self._found.add(ns)

    def gaps_in(self, states: States) -> dict[str, str]:
        """The server reads such a graph as if it were its caller. That shows where a step names no node."""
        return {
            ns: "a graph that ran in a tool shows only the fields and nodes that its caller also has"
            for ns in sorted(self._found & states.keys())
            if any(
                (parent := states[ns].get(each.parent_id or "")) and not parent.tasks for each in states[ns].values()
            )
        }

    def named_in(self, states: States) -> States:
        """As if the server had named those that were found."""
        if not self._found:
            return states
        return {ns: {id_: self._named(state) for id_, state in each.items()} for ns, each in states.items()}

    def _named(self, state: State) -> State:
        tasks = [
            replace(task, inner_ns=ns) if (ns := _namespace(state, task)) in self._found else task
            for task in state.tasks
        ]
        return replace(state, tasks=tasks)


def _namespace(state: State, task: Task) -> str:
    return f"{state.ns}|{task.name}:{task.id}".removeprefix("|")


def _tool_of(task: Task) -> str | None:
    if task.result is None:
        return None
    messages = (message for name, value in task.result if name == "messages" for message in value_of(value).items)
    names = {message.text_field("name") or "" for message in messages}
    return _DELEGATING if _DELEGATING in names else ",".join(sorted(names))
