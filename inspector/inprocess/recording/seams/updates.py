"""Watching `update_state`, which has no loop. What it saved is read back from the saver."""

from __future__ import annotations

from collections.abc import Generator
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from langchain_core.runnables.config import var_child_runnable_config
from langgraph.pregel import _checkpoint
from langgraph.pregel.main import Pregel

from ..endings import hide_this_frame
from ..invocation import cipher_of
from ..rows import Rows, Saved
from .channels import made_whole, names_of, without_counters
from .loop import checkpoint_id_in

if TYPE_CHECKING:
    from ..recorder import Recorder

# Yields a read of the saver: its sync function, its async one and their arguments. It is sent the result.
_Reads = Generator[tuple[Any, Any, tuple[Any, ...], dict[str, Any]], Any, None]


def install(recorder: Recorder) -> None:
    # A graph hands an update on to its subgraph, which has the channels and so does the recording.
    last_recorded: ContextVar[str | None] = ContextVar("lgi_update", default=None)

    def reads(graph: Any, config: Any, supersteps: Any, result: Any) -> _Reads:
        if last_recorded.get() != checkpoint_id_in(result):
            last_recorded.set(checkpoint_id_in(result))
            yield from _read_back(recorder, graph, config, len(supersteps), result)

    def advance(steps: _Reads, result: Any, error: Exception | None) -> Any:
        try:
            return steps.throw(RuntimeError(f"the saver raised {error!r}")) if error else steps.send(result)
        except StopIteration:
            return None

    def watching(original: Any) -> Any:
        def bulk_update_state(graph: Any, config: Any, supersteps: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                result = original(graph, config, supersteps, *args, **kwargs)
            except BaseException as error:
                hide_this_frame(error)
                raise
            steps, answer, failure = reads(graph, config, supersteps, result), None, None
            while read := recorder.safely(advance, steps, answer, failure):
                try:
                    answer = read[0](*read[2], **read[3])
                except Exception as error:
                    failure = error
            return result

        return bulk_update_state

    def watching_async(original: Any) -> Any:
        async def abulk_update_state(graph: Any, config: Any, supersteps: Any, *args: Any, **kwargs: Any) -> Any:
            try:
                result = await original(graph, config, supersteps, *args, **kwargs)
            except BaseException as error:
                hide_this_frame(error)
                raise
            steps, answer, failure = reads(graph, config, supersteps, result), None, None
            while read := recorder.safely(advance, steps, answer, failure):
                try:
                    answer = await read[1](*read[2], **read[3])
                except Exception as error:
                    failure = error
            return result

        return abulk_update_state

    recorder.patches.wrap(Pregel, "bulk_update_state", watching)
    recorder.patches.wrap(Pregel, "abulk_update_state", watching_async)


def _read_back(recorder: Recorder, graph: Any, config: Any, supersteps: int, newest: Any) -> _Reads:
    inherited = var_child_runnable_config.get() or {}
    savers = (each.get("configurable", {}).get("__pregel_checkpointer") for each in (config, inherited))
    saver = next(filter(None, savers), graph.checkpointer)
    deltas, transcripts = names_of(graph.channels, "DeltaChannel"), names_of(graph.channels, "TranscriptChannel")
    chain: list[Saved] = []
    place, at = newest["configurable"], newest
    # Back to the checkpoint that was updated, which gains the update's writes. A copy makes one checkpoint more.
    while at and (
        len(chain) <= supersteps or (len(chain) <= 2 * supersteps and chain[-1].metadata.get("source") == "fork")
    ):
        if (found := (yield saver.get_tuple, saver.aget_tuple, (at,), {})) is None:
            break
        checkpoint = found.checkpoint
        if deltas or transcripts:
            rebuild = (_checkpoint.channels_from_checkpoint, _checkpoint.achannels_from_checkpoint)
            channels, _ = yield *rebuild, (graph.channels, checkpoint), {"saver": saver, "config": found.config}
            checkpoint = made_whole(checkpoint, channels, deltas, transcripts)
        at = found.parent_config
        chain.append(
            Saved(checkpoint, without_counters(found.metadata), checkpoint_id_in(at), found.pending_writes or ())
        )
    if not chain:
        return
    recorder.make_file()
    ns, oldest = place.get("checkpoint_ns") or "", chain[-1]
    is_new_thread = oldest.parent_id is None and len(chain) <= supersteps and oldest.metadata.get("source") != "fork"
    with recorder.file as connection:
        start = None if is_new_thread else oldest.checkpoint["id"]
        thread_id, _ = recorder.threads.of_saver(connection, saver, str(place["thread_id"]), ns, start)
        rows = Rows(thread_id, ns, recorder.encoder, recorder.masker, cipher_of(saver))
        for saved in reversed(chain):
            rows.adopt(connection, saved, is_recorded=False)
