"""Which past call answers a request, and what the run has reused so far."""

from __future__ import annotations

import json
import threading
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, NoReturn

from ...past import CallReport, Mismatch, Offline, Past, PastCall, PastTask
from ...protocol import Plan
from .. import Refusal, suggestion
from .likeness import Likeness
from .requests import Requests

MODEL = "model"


class Diverged(BaseException):
    """Not an Exception, so that no retry, fallback or error handler takes it for the call's own failure."""


@dataclass
class RunningTask:
    task: Any
    # Of its graph.
    ns: str
    # The task whose subgraph this runs in.
    parent: RunningTask | None
    # The place in the past of the task that this one repeats.
    past: int | None
    # The past calls that it has used.
    used: list[int] = field(default_factory=list)
    # Writes that were put in for its tools on the strength of an inference.
    guessed: list[tuple[str, Any]] = field(default_factory=list)


class Request(NamedTuple):
    kind: str
    name: str
    body: Any
    tool_call_id: str | None = None


current_task: ContextVar[RunningTask | None] = ContextVar("lgi_offline_task", default=None)


class OfflineRun:
    current: ClassVar[OfflineRun]

    @classmethod
    def start_loading(cls, live: Sequence[str]) -> None:
        cls.current = cls(Offline(Past(True, [], [], []), False, list(live), {}, False), None, [])

    @classmethod
    def start(cls, offline: Offline, plan: Plan, graphs: Any) -> OfflineRun:
        starts = [graphs.saved(*place).checkpoint["channel_values"] for place in plan.trail]
        cls.current = run = cls(offline, graphs, starts)
        run.is_edited = bool(plan.edits or plan.input)
        run.likeness.note_typed([plan.edits, plan.input, plan.context, plan.config, offline.stubs, plan.thread_id])
        return run

    def __init__(self, offline: Offline, graphs: Any, starts: list[Any]) -> None:
        """With no `graphs`, the code is only being loaded."""
        self.offline, self.past, self.requests = offline, offline.past, Requests(offline.past.values)
        self.graphs = graphs
        self.is_edited = False
        stored = [*(data for _, data in self.requests.blobs), *map(self.requests.encoded, starts)]
        self.likeness = Likeness(stored, self.past.span)
        self.warnings: dict[str, None] = {}
        self.unasked: dict[str, None] = {}
        self._lock = threading.RLock()
        self.asking = threading.Lock()
        self._counts: Counter[str] = Counter()
        self._stubbed: Counter[str] = Counter()
        self._called: set[str] = set()
        self._mismatch: Mismatch | None = None
        self._running: dict[str, RunningTask] = {}
        self._unused = dict.fromkeys(range(len(self.past.calls)))
        self._by_request: dict[str, list[int]] | None = None
        self._calls_of: dict[int | None, list[int]] = {}
        self._due: dict[tuple[int | None, str], deque[int]] = {}
        for place, call in enumerate(self.past.calls):
            self._calls_of.setdefault(call.task, []).append(place)
        for place, task in enumerate(self.past.tasks):
            self._due.setdefault((task.parent, task.label), deque()).append(place)
        self.callers = {task.parent for task in self.past.tasks}

    def begin_task(self, task: Any, label: str, ns: str, parent: RunningTask | None) -> RunningTask:
        """The nth task of a label repeats the past's nth. One that runs again, after a question, starts over."""
        with self._lock:
            if before := self._running.get(task.id):
                self._unused.update(dict.fromkeys(before.used))
                past = before.past
            else:
                is_placed = parent is None or parent.past is not None
                due = self._due.get((parent.past if parent else None, label)) if is_placed else None
                past = due.popleft() if due else None
            running = self._running[task.id] = RunningTask(task, ns, parent, past)
            return running

    def past_task(self, running: RunningTask | None) -> PastTask | None:
        return None if running is None or running.past is None else self.past.tasks[running.past]

    def calls_of(self, task: int | None) -> list[PastCall]:
        return [self.past.calls[place] for place in self._calls_of.get(task, ())]

    def is_live(self, kind: str, name: str) -> bool:
        """Counts it, if so."""
        with self._lock:
            if self._mismatch:
                raise Diverged(self._mismatch.why)
            names = _names(kind, name)
            self._called.update(names)
            chosen = next((each for each in names if each in self.offline.live or each in self.offline.stubs), None)
            self._counts["live"] += chosen in self.offline.live
            return chosen in self.offline.live

    def stub(self, kind: str, name: str) -> list[Any]:
        """Its answer, in a list, which is empty if there is none."""
        with self._lock:
            chosen = next((each for each in _names(kind, name) if each in self.offline.stubs), None)
            if chosen is None:
                return []
            answers = self.offline.stubs[chosen]
            self._stubbed[chosen] += 1
            return [json.loads(json.dumps(answers[min(self._stubbed[chosen], len(answers)) - 1]))]

    def answer(self, request: Request) -> PastCall:
        running = current_task.get()
        with self._lock:
            found = next(self._fitting(request, running), None)
            if found is None and self.offline.is_loose:
                found = self._next_in_order(request, running)
                self._counts["loose"] += found is not None
            if found is None:
                self._stop_at(request, running)
            del self._unused[found]
            if running:
                running.used.append(found)
            self._counts["reused"] += 1
            return self.past.calls[found]

    def stop(self, request: Request, why: str, before: Any = None, is_reused: bool = True) -> NoReturn:
        """`why` follows the call's name. `before` is what `request.body` is to be compared with."""
        running, (kind, name, body, _) = current_task.get(), request
        called = f"The model '{name}'" if kind == MODEL else f"The tool '{name}'"
        if self.graphs is None:
            raise Refusal(
                f"{called} is called as the code loads, and that was not recorded. Put the call under "
                f'`if __name__ == "__main__":`, or add --live {MODEL if kind == MODEL else name}.'
            )
        with self._lock:
            if self._mismatch is None:
                self._counts["reused"] -= is_reused
                node = running.task.name if running and running.task else None
                after = body if before is None else self.likeness.aligned(before, body)
                sentence = f"{called}{f', in {node!r},' if node else ''} {why}"
                self._mismatch = Mismatch(kind, name, node, sentence, _json(before), _json(after) or "null")
            raise Diverged(self._mismatch.why)

    def report(self) -> CallReport:
        counts, warnings = self._counts, list(self.warnings)
        if loose := counts["loose"]:
            warnings.append(f"{loose:,} of the reused replies answered a request that was not the same.")
        chosen, known = [*self.offline.live, *self.offline.stubs], {MODEL, *(call.name for call in self.past.calls)}
        for name in (name for name in chosen if name not in self._called | known):
            warnings.append(f"Nothing named '{name}' was called.{suggestion(name, self._called | known)}")
        left = (self.past.calls[place] for place in sorted(self._unused.keys() - self.past.inside_tools))
        unmade = tuple(call.name for call in left if not set(chosen) & set(_names(call.kind, call.name)))
        numbers = counts["reused"], counts["live"], sum(self._stubbed.values())
        return CallReport(*numbers, self._mismatch, tuple(warnings), unmade, tuple(self.unasked))

    def _own(self, request: Request, running: RunningTask | None) -> list[int]:
        """The unused calls of the task that this one repeats, with the likeliest first."""
        places = self._calls_of.get(running.past, []) if running and running.past is not None else []
        calls = self.past.calls
        own = [place for place in places if place in self._unused and calls[place].kind == request.kind]
        return sorted(own, key=lambda p: (calls[p].tool_call_id != request.tool_call_id, calls[p].name != request.name))

    def _fitting(self, request: Request, running: RunningTask | None) -> Iterator[int]:
        own, calls = self._own(request, running), self.past.calls
        if request.kind == MODEL and not self.past.is_recorded:
            yield from own
            # Under durability="exit" the file does not say which task wrote a message.
            yield from (p for p in self._calls_of.get(None, ()) if p in self._unused and calls[p].kind == MODEL)
            return
        yield from (place for place in own if self._is_same(place, request, exactly=True))
        yield from (place for place in own if self._is_same(place, request))
        if self._by_request is None:
            self._by_request = {}
            for place, call in enumerate(calls):
                if call.kind != MODEL or call.messages is not None:
                    self._by_request.setdefault(_outline(call.kind, self.requests.of_past(call)), []).append(place)
        alike = self._by_request.get(_outline(request.kind, request.body), ())
        yield from (place for place in alike if place in self._unused and self._is_same(place, request, exactly=True))
        yield from (place for place in sorted(self._unused) if self._is_same(place, request))

    def _is_same(self, place: int, request: Request, exactly: bool = False) -> bool:
        call, body = self.past.calls[place], request.body
        if call.kind != request.kind or (call.name != request.name if call.kind == "tool" else call.messages is None):
            return False
        before = self.requests.of_past(call)
        if call.kind == MODEL and len(before["messages"]) != len(body["messages"]):
            return False
        if not self.past.is_recorded and isinstance(before, dict) and isinstance(body, dict):
            # A node may add to the arguments that the model gave. With another id, they were not the model's.
            is_added_to = call.tool_call_id == request.tool_call_id and not self.is_edited
            body = {key: part for key, part in body.items() if key in before or not is_added_to}
        return bool(before == body or (not exactly and before == self.likeness.aligned(before, body)))

    def _next_in_order(self, request: Request, running: RunningTask | None) -> int | None:
        calls, node = self.past.calls, running.task.name if running and running.task else None
        left = [p for p in (*self._own(request, running), *sorted(self._unused)) if calls[p].kind == request.kind]
        named = [place for place in left if request.kind == MODEL or calls[place].name == request.name]
        return min(named, key=lambda place: self._node_of(calls[place]) != node, default=None)

    def _node_of(self, call: PastCall) -> str | None:
        return None if call.task is None else self.past.tasks[call.task].label.rsplit("[", 1)[0]

    def _stop_at(self, request: Request, running: RunningTask | None) -> NoReturn:
        nearest = self._next_in_order(request, running)
        call = None if nearest is None else self.past.calls[nearest]
        if call and (call.kind != MODEL or call.messages is not None):
            verb = "was sent another request" if call.kind == MODEL else "was called with other arguments"
            self.stop(request, f"{verb} than the first time.", self.requests.of_past(call), is_reused=False)
        if request.kind == MODEL and not self.past.is_recorded:
            self.stop(request, "has no reply among this step's stored messages.", is_reused=False)
        self.stop(request, "was called, and the past has no such call left to answer it.", is_reused=False)


def _names(kind: str, name: str) -> tuple[str, ...]:
    return (name, MODEL) if kind == MODEL else (name,)


def _outline(kind: str, body: Any) -> str:
    """Equal for equal requests, and short."""
    telling = (len(body["messages"]), body["messages"][-1:]) if kind == MODEL else body
    return json.dumps(_sorted(telling), default=repr)


def _sorted(value: Any) -> Any:
    if isinstance(value, dict):
        return sorted(([str(key), _sorted(part)] for key, part in value.items()), key=lambda pair: pair[0])
    return [_sorted(part) for part in value] if isinstance(value, (list, tuple)) else value


def _json(value: Any) -> str | None:
    def plain(part: Any) -> Any:
        if isinstance(part, dict):
            return {str(key): plain(inner) for key, inner in part.items()}
        is_odd = isinstance(part, bytes) or (isinstance(part, float) and part - part != 0)
        return [plain(inner) for inner in part] if isinstance(part, list) else repr(part) if is_odd else part

    return None if value is None else json.dumps(plain(value), default=repr)
