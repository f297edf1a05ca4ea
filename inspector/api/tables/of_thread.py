"""One thread's rows of `steps`, `tasks`, `messages` and `calls`."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from inspector.analysis.calls.conversation import conversation
from inspector.analysis.prices.price_list import PriceList
from inspector.analysis.secrets.masking import without_credentials
from inspector.analysis.totals.reading import ThreadWork
from inspector.api.calls import request_of
from inspector.api.tables.schema import bigint, timestamp
from inspector.codec.billing import Billed, billed_for, model_of
from inspector.codec.content_blocks import blocks_of
from inspector.codec.messages import tool_calls
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.history.metadata import own_metadata
from inspector.history.thread import Thread
from inspector.store.sqlite.recording import Recording
from inspector.support.cancel import stop_if_cancelled
from inspector.support.keys import Key

Row = dict[str, Any]


class ThreadTables:
    """Each method takes the columns that are read, and leaves out the costly ones that are not."""

    def __init__(
        self,
        thread_id: str,
        thread: Thread | None,
        recording: Recording | None,
        prices: PriceList | None,
        unpriced: Counter[str],
    ) -> None:
        self._thread, self._prices, self._unpriced = thread, prices, unpriced
        self._work = ThreadWork(thread_id, thread, recording)

    def steps(self, columns: set[str]) -> Iterator[Row]:
        if (thread := self._thread) is None:
            return
        for key in thread.reading_ahead(thread.oldest_first()):
            stop_if_cancelled()
            step = thread.step(key)
            outline = step.outline
            yield self._place(key) | {
                "parent_id": thread.link(key).parent_id,
                "source": outline.source,
                "created_at": timestamp(outline.time),
                "seconds": step.seconds,
                "ran": step.ran,
                "next": step.snapshot.next,
                "changed": step.changed,
                "bytes": outline.size,
                "is_current": key in self._current if "is_current" in columns else None,
                "metadata": without_credentials(own_metadata(thread.metadata(key))) if "metadata" in columns else None,
                "problem": outline.problem,
            }

    def tasks(self, columns: set[str]) -> Iterator[Row]:
        for task in self._work.tasks:
            yield self._place(task.start) | {
                "task_id": task.task_id,
                "node": task.node,
                "tool": task.tool,
                "outcome": task.outcome,
                "error": task.error,
                "started_at": timestamp(task.time),
                "seconds": task.seconds,
                "attempts": task.attempts,
            }

    def messages(self, columns: set[str]) -> Iterator[Row]:
        if (thread := self._thread) is None:
            return
        for position, said in enumerate(conversation(thread), 1):
            message, is_reply = said.value, said.role == "ai"
            calls = tool_calls(message) if is_reply and "tool_calls" in columns else ()
            asked = [{"id": call.id, "name": call.name, "args": call.args and to_plain(call.args)} for call in calls]
            yield self._place(said.key) | {
                "position": position,
                "channel": said.channel,
                "node": said.node,
                "created_at": timestamp(thread.outline(said.key).time),
                "message_id": said.id,
                "role": said.role,
                "name": message.text_field("name"),
                "content": _text_of(message) if "content" in columns else None,
                "tool_calls": asked or None,
                "tool_call_id": message.text_field("tool_call_id"),
                "status": message.text_field("status"),
                "model": model_of(message) if is_reply else None,
                **_tokens(billed_for(message) if is_reply else None),
                "is_current": said.is_current,
                "message": to_plain(message) if "message" in columns else None,
            }

    def calls(self, columns: set[str]) -> Iterator[Row]:
        for call, work in self._work.calls():
            _, response, failure = call.contents()
            cost = self._prices.cost(work.billed, work.time) if self._prices and work.billed else None
            if self._prices and work.billed and cost is None:
                self._unpriced[work.billed.model or "?"] += 1
            yield self._place(call.key) | {
                "step": bigint(call.step),
                "task_id": call.task_id,
                "node": call.node,
                "kind": call.kind,
                "name": work.model if call.kind == "model" else call.name,
                "tool_call_id": call.tool_call_id,
                "outcome": call.outcome,
                "error": str(failure) if failure else None,
                "started_at": timestamp(work.time),
                "seconds": work.seconds,
                "recorded": call.is_recorded,
                **_tokens(work.billed),
                "cost": cost,
                "request": request_of(call) if "request" in columns else None,
                "response": to_plain(response) if response and "response" in columns else None,
            }

    def _place(self, key: Key) -> Row:
        step = self._thread.outline(key).step if self._thread and key in self._thread else None
        return {"thread_id": key.thread_id, "ns": key.ns, "checkpoint_id": key.checkpoint_id, "step": bigint(step)}

    @cached_property
    def _current(self) -> set[Key]:
        """The head's own branch, and the subgraphs that ran from it."""
        thread = self._thread
        assert thread is not None
        head = thread.head()
        keys = [thread.key(head.ns, each) for each in thread.trees[head.ns].lineage(head.checkpoint_id)]
        for key in keys:  # which grows as subgraphs are found
            runs = thread.runs.get((key.ns, key.checkpoint_id), ())
            keys.extend(thread.key(run.ns, each) for run in runs for each in run.checkpoint_ids)
        return set(keys)


def _tokens(billed: Billed | None) -> Row:
    names = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
    return {name: getattr(billed, name) for name in names} if billed else {}


def _text_of(message: Value) -> str:
    """Without reasoning, images and the like."""
    return "\n".join(text.text or "" for block in blocks_of(message) if block.kind == "text" for text in block.texts)
