"""A tool's stand-in: a copy of it whose body answers from the past. Its arguments are still validated."""

from __future__ import annotations

import copy
import dataclasses
import itertools
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import BaseTool
from langgraph.config import get_config
from langgraph.types import Command, interrupt

from ...past import Exchange, PastCall, PastTask
from ...recording.format import NOT_RECORDED
from ...recording.patches import Patches
from ..state import stored_values
from .inferred import bare_result, inferred_result
from .replies import outlast, past_error, stop_unless_ended
from .requests import without_ids
from .run import OfflineRun, Request, current_task

# Its `task` tool does nothing but call a subagent, so it is let run, and the subagent's own calls are answered.
_DEEP_AGENTS = "deepagents.middleware.subagents"


def install(patches: Patches) -> None:
    def standing_in(original: Any) -> Any:
        def run(tool: Any, tool_input: Any, *args: Any, **kwargs: Any) -> Any:
            return original(_stand_in(tool, tool_input, kwargs.get("tool_call_id")), tool_input, *args, **kwargs)

        return run

    patches.wrap(BaseTool, "run", standing_in)
    patches.wrap(BaseTool, "arun", standing_in)


def _stand_in(tool: Any, given: Any, tool_call_id: str | None) -> Any:
    run = OfflineRun.current
    if run.is_live("tool", tool.name):
        return tool
    if isinstance(given, dict) and hasattr(tool, "_filter_injected_args"):
        given = tool._filter_injected_args(given)
    body = _Body(run, tool, Request("tool", tool.name, run.requests.plain(given), tool_call_id))
    if body.is_a_subagent():
        return tool
    twin = copy.copy(tool)
    vars(twin).update(_run=body.run, _arun=body.arun, response_format="content")
    return twin


class _Body:
    def __init__(self, run: OfflineRun, tool: Any, request: Request) -> None:
        self._run, self._tool, self._request, self._running = run, tool, request, current_task.get()
        self._task = run.past_task(self._running)
        self._stub = run.stub("tool", tool.name)
        self._has_a_subgraph = bool(self._running and self._task and self._running.past in run.callers)
        # A plain file has nothing of a call that has not ended.
        is_unstored = self._running and not run.past.is_recorded and not run.calls_of(self._running.past)
        is_underway = is_unstored and self._task and (self._task.exchanges or self._has_a_subgraph)
        self._call = None if self._stub or is_underway else run.answer(request)

    def is_a_subagent(self) -> bool:
        module = getattr(getattr(self._tool, "func", None), "__module__", "")
        return self._has_a_subgraph and module == _DEEP_AGENTS and not self._stub

    def run(self, *_: Any, **__: Any) -> Any:
        if graph := self._inner_graph():
            graph.invoke(None)
        return self._result()

    async def arun(self, *_: Any, **__: Any) -> Any:
        if graph := self._inner_graph():
            await graph.ainvoke(None)
        await outlast(self._call)
        return self._result()

    def _inner_graph(self) -> Any:
        """The one that the run starts inside, if a tool called it. It goes on alone, as the tool may not run."""
        ns, graphs = self._task and self._task.inner_ns, self._run.graphs
        return graphs.at(ns) if ns and not self._stub and not graphs.is_declared(ns) and graphs.can_enter(ns) else None

    def _result(self) -> Any:
        run, call, request = self._run, self._call, self._request
        if self._stub:
            return self._stub[0]
        if self._task and (graph := self._inner_graph()):
            self._compare_ends(graph, self._task)
        elif self._running:
            with run.asking:
                self._ask_again(self._task.exchanges if self._task else [])
        if call is None:
            run.stop(request, "did not finish the first time, so it has no result to reuse.", is_reused=False)
        if error := past_error(run, call):
            raise error
        stop_unless_ended(run, request, call)
        return self._returned(call)

    def _returned(self, call: PastCall) -> Any:
        run, call_id = self._run, self._request.tool_call_id
        assert call.response is not None
        result = run.requests.revived(call.response)
        if NOT_RECORDED.encode() in run.requests.blobs[call.response][1]:
            run.warnings[f"Part of what '{call.name}' returned was not recorded, so a placeholder stood for it."] = None
        if self._has_a_subgraph and not self._inner_graph():
            run.warnings[f"No subgraph that '{call.name}' calls was run. With --live {call.name}, it is."] = None
        if call.writes is not None and self._running:
            get_config()["configurable"]["__pregel_send"]([tuple(each) for each in run.requests.revived(call.writes)])
        if not run.past.is_recorded:
            result = inferred_result(run, self._running, call, result) if call_id else bare_result(self._tool, result)
        return _answering(result, call.tool_call_id, call_id)

    def _ask_again(self, exchanges: list[Exchange]) -> None:
        """The task's questions that its own code, or middleware, has not asked by now were the tool's."""
        run, call = self._run, self._call
        questions = call.questions if call and run.past.is_recorded else None
        if questions == [] or (questions is None and not exchanges):
            return
        scratchpad = get_config()["configurable"]["__pregel_scratchpad"]
        asked = scratchpad.interrupt_counter()
        object.__setattr__(scratchpad, "interrupt_counter", itertools.count(asked).__next__)
        left = exchanges[asked:]
        if questions:
            # A tool asks again whenever the thread is resumed with another task's answer.
            once = questions if len(questions) <= len(left) else [each for each, _ in itertools.groupby(questions)]
            answers = itertools.chain((exchange.answer for exchange in left), itertools.repeat(None))
            left = list(map(Exchange, once, answers))
        if self._has_a_subgraph and run.offline.reuses_answers:  # they were not this task's own
            left = [exchange for exchange in left if exchange.answer is None]
        for question, answer in left:
            given = interrupt(f"{NOT_RECORDED}this question>" if question is None else run.requests.revived(question))
            before, after = {"answer": run.requests.stored(answer)}, {"answer": run.requests.plain(given)}
            if answer is not None and before != after and not run.offline.is_loose:
                why = "was given another answer than the first time."
                run.stop(self._request._replace(body=after), why, before, is_reused=bool(call))

    def _compare_ends(self, graph: Any, task: PastTask) -> None:
        """What the tool made of its subgraph's result holds only if that result is the same."""
        run, graphs, here = self._run, self._run.graphs, get_config()["configurable"]["checkpoint_ns"]
        ends = (graphs.saved(task.inner_ns, task.inner_end), graphs.saved(here))
        states = (stored_values(graph, graphs.saver, saved) for saved in ends)
        before, after = (
            without_ids(run.requests.plain({name: state[name] for name in graph.stream_channels_list if name in state}))
            for state in states
        )
        if before != run.likeness.aligned(before, after) and not run.offline.is_loose:
            why = "called a subgraph that ended in another state than the first time."
            run.stop(self._request._replace(body=after), why, before, is_reused=bool(self._call))


def _answering(result: Any, old_id: str | None, new_id: str | None) -> Any:
    """With the id of the call that it answers now."""
    if isinstance(result, ToolMessage) and result.tool_call_id == old_id:
        return result.model_copy(update={"tool_call_id": new_id}) if new_id else result.content
    if isinstance(result, Command):
        update = result.update
        if isinstance(update, list) and all(isinstance(pair, list) and len(pair) == 2 for pair in update):
            update = [tuple(pair) for pair in update]  # they were stored as lists
        return dataclasses.replace(result, update=_answering(update, old_id, new_id) if new_id else update)
    if old_id == new_id or not (old_id and new_id):
        return result
    if isinstance(result, dict):
        return {key: _answering(part, old_id, new_id) for key, part in result.items()}
    return (
        type(result)(_answering(part, old_id, new_id) for part in result) if type(result) in (list, tuple) else result
    )
