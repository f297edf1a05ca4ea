"""The application's savers. A thread is copied into the run's file when the run first writes to it."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from contextlib import suppress
from itertools import count, groupby
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver

from ..saving import Saver, keep_ids_ahead
from .diverting import Diverted
from .layer import THREAD, owner_of


class DivertedSaver(Diverted):
    reads = ("get_tuple", "list", "get_delta_channel_history", "get_transcript")
    writes = ("put", "put_writes", "delete_thread", "copy_thread", "prune", "delete_for_runs")

    async def get_tuple(self, config: Any) -> Any:
        if name := await self._name(_thread_of(config)):
            return _renamed(self._file(name).get_tuple(_at(config, name)), _thread_of(config))
        saved = await self.read("get_tuple", config)
        if saved is None or config["configurable"].get("checkpoint_id") or not self._is_later(saved):
            return saved
        ns = {"checkpoint_ns": "", **config["configurable"]}
        earlier = await self._history({**config, "configurable": ns}, before=self._before(None), limit=1)
        return next((_before_it_went_on(each) for each in earlier if not self._is_later(each)), None)

    async def get_delta_channel_history(self, *, config: Any, channels: Sequence[str]) -> Any:
        if name := await self._name(_thread_of(config)):
            return self._file(name).get_delta_channel_history(config=_at(config, name), channels=channels)
        return await self.read("get_delta_channel_history", config=config, channels=channels)

    async def get_transcript(self, *, config: Any, ref: Any) -> Any:
        if name := await self._name(_thread_of(config)):
            return self._transcripts.get_transcript(config=_at(config, name), ref=ref)
        return await self.read("get_transcript", config=config, ref=ref)

    async def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any, *_: Any, **__: Any) -> Any:
        name = await self._claim(_thread_of(config), config)
        saved = self._put(_at(config, name), checkpoint, metadata, new_versions)
        return _at(saved, config["configurable"]["thread_id"])

    async def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        name = await self._claim(_thread_of(config), config)
        self._file(name).put_writes(_at(config, name), writes, task_id, task_path)

    async def delete_thread(self, thread_id: str) -> None:
        name = await self._name(str(thread_id)) or self._adopt(str(thread_id), [])
        self._file(name).delete_thread(name)

    async def copy_thread(self, source_thread_id: str, target_thread_id: str) -> None:
        history = await self.list(_at({}, source_thread_id))
        self._copy(history, await self._claim(str(target_thread_id), {}))

    async def prune(self, thread_ids: Sequence[str], *, strategy: str = "keep_latest") -> None:
        """Old checkpoints are kept, since they change nothing that runs."""
        for thread_id in () if strategy == "keep_latest" else thread_ids:
            await self.delete_thread(thread_id)

    async def delete_for_runs(self, run_ids: Sequence[str]) -> None:
        """Likewise."""

    async def _history(self, config: Any, **bounds: Any) -> Sequence[Any]:
        """Newest first. A graph runs on a saver that cannot list, and its checkpoints then lead to one another."""
        with suppress(NotImplementedError):
            return await self.read("list", config, **bounds) or []
        history: dict[str, Any] = {}
        place = {"configurable": {"checkpoint_ns": "", **config["configurable"]}}
        while place and (saved := await self.read("get_tuple", place)) and saved.checkpoint["id"] not in history:
            history[saved.checkpoint["id"]], place = saved, saved.parent_config
        return [*history.values()]

    async def _name(self, thread_id: str) -> str | None:
        """In the run's file, if the thread is there."""
        return (await self._names()).get(thread_id)

    async def _names(self) -> dict[str, str]:
        layer, key = self.layer, ("saver", id(self.theirs))
        if key not in layer.kept:  # with the saver, so that its id stays its own
            layer.kept[key] = self.theirs, await self._holds_the_replayed_thread()
        owner = owner_of(self.theirs)
        names = {thread_id: name for (own, thread_id), name in layer.threads.copy().items() if own == owner}
        return {**names, layer.plan.thread_id: layer.plan.thread_id} if layer.plan and layer.kept[key][1] else names

    async def _holds_the_replayed_thread(self) -> bool:
        """The read also connects an async saver, after which its owner is known."""
        plan, found = self.layer.plan, None
        thread_id, (ns, checkpoint_id) = (plan.thread_id, plan.trail[0]) if plan else ("", ("", ""))
        with suppress(Exception):  # it may want ids of another form
            place = {"thread_id": thread_id, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
            found = await self.read("get_tuple", {"configurable": place})
        own = getattr(self.layer.graph, "checkpointer", None)
        return found is not None or (own is not None and owner_of(own) == owner_of(self.theirs))

    async def _claim(self, thread_id: str, config: Any) -> str:
        if name := await self._name(thread_id):
            return name
        own = {key: value for key, value in config.get("configurable", {}).items() if not key.startswith("checkpoint_")}
        history = await self._history(_at({"configurable": own}, own.get("thread_id", thread_id)))
        went_on = {_id_of(each.parent_config) for each in history if self._is_later(each)}
        earlier = [each for each in history if not self._is_later(each)]
        went_on -= {_id_of(each.parent_config) for each in earlier}
        return self._adopt(thread_id, [_before_it_went_on(e) if _id_of(e.config) in went_on else e for e in earlier])

    def _adopt(self, thread_id: str, history: Sequence[Any]) -> str:
        """It keeps its id, unless another saver's thread has that in the file."""
        layer, owner = self.layer, owner_of(self.theirs)
        with layer.lock:
            if (owner, thread_id) not in layer.threads:
                taken = {*layer.threads.values(), layer.plan and layer.plan.thread_id}
                names = (f"{thread_id} ({number})" if number > 1 else thread_id for number in count(1))
                name = next(name for name in names if name and name not in taken)
                self._copy(history, name)
                layer.log(THREAD, owner, thread_id, name)
                layer.threads[owner, thread_id] = name
            return layer.threads[owner, thread_id]

    def _copy(self, history: Sequence[Any], name: str) -> None:
        file = self._file(name)
        for each in history:
            ns = each.config["configurable"].get("checkpoint_ns", "")
            parent = {"thread_id": name, "checkpoint_ns": ns, "checkpoint_id": _id_of(each.parent_config)}
            saved = file.put({"configurable": parent}, each.checkpoint, each.metadata, {})
            tasks = [(task, [row[1:] for row in rows]) for task, rows in groupby(each.pending_writes or (), _task_of)]
            # The paths are lost, and a DeltaChannel is rebuilt in their order.
            needs_paths = tasks != sorted(tasks, key=_task_of)
            for place, (task_id, rows) in enumerate(tasks):
                file.put_writes(saved, rows, task_id, f"{place:010d}" if needs_paths else "")
        if history:
            keep_ids_ahead(file)

    def _put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        values = checkpoint["channel_values"]
        if written := {name: value for name, value in values.items() if type(value).__name__ == "_TranscriptWrite"}:
            memory = self._transcripts
            stored = memory.get_tuple(memory.put(config, checkpoint, metadata, checkpoint["channel_versions"]))
            pointers = {name: stored.checkpoint["channel_values"][name] for name in written}
            checkpoint = {**checkpoint, "channel_values": {**values, **pointers}}
        return self._file(_thread_of(config)).put(config, checkpoint, metadata, new_versions)

    @property
    def _transcripts(self) -> Any:
        """SQLite's tables have no place for these."""
        return self.layer.kept.setdefault("transcripts", _OwnMemory())

    def _file(self, name: str) -> Saver:
        file = copy.copy(self.layer.file)
        file.should_stop = None
        if not (self.layer.plan and name == self.layer.plan.thread_id):
            file.serde = self.theirs.serde
        return file

    def _is_later(self, saved: Any) -> bool:
        return self.layer.horizon is not None and saved.checkpoint["id"] > self.layer.horizon

    def _before(self, before: Any) -> Any:
        bounds = [bound for bound in (_id_of(before), self.layer.horizon) if bound]
        return {"configurable": {"checkpoint_id": min(bounds)}} if bounds else None

    # Last, since it hides the built-in `list` from the annotations below it.
    async def list(self, config: Any, *, filter: Any = None, before: Any = None, limit: int | None = None) -> Any:
        names, found = await self._names(), []
        wanted = _thread_of(config) if config and "thread_id" in config.get("configurable", {}) else None
        for thread_id, name in names.items():
            if wanted in (None, thread_id):
                rows = self._file(name).list(_at(config or {}, name), filter=filter, before=before, limit=limit)
                found += [_renamed(each, thread_id) for each in rows]
        if wanted not in names:
            # The application's rows of the threads in the file are left out, and must not use up the limit.
            spare = 0 if wanted else self.layer.execute("SELECT count(*) FROM checkpoints")[0][0]
            rows = await self.read(
                "list", config, filter=filter, before=self._before(before), limit=limit and limit + spare
            )
            found += [each for each in rows or () if _thread_of(each.config) not in names and not self._is_later(each)]
        return sorted(found, key=lambda each: each.checkpoint["id"], reverse=True)[:limit]


class _OwnMemory(InMemorySaver):
    is_replays_own = True


def _thread_of(config: Any) -> str:
    return str(config["configurable"]["thread_id"])


def _id_of(config: Any) -> str | None:
    return config["configurable"].get("checkpoint_id") if config else None


def _task_of(row: Any) -> str:
    return str(row[0])


def _at(config: Any, thread_id: Any) -> Any:
    return {**config, "configurable": {**config.get("configurable", {}), "thread_id": thread_id}}


def _renamed(saved: Any, thread_id: str) -> Any:
    if saved is None:
        return None
    parent = saved.parent_config and _at(saved.parent_config, thread_id)
    return saved._replace(config=_at(saved.config, thread_id), parent_config=parent)


def _before_it_went_on(saved: Any) -> Any:
    """Its tasks' results and answers came later, with the checkpoints that are hidden."""
    return saved._replace(pending_writes=[row for row in saved.pending_writes or () if row[1] == "__interrupt__"])
