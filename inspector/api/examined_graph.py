"""The graph's own code, loaded for the doctor."""

from collections.abc import Mapping
from dataclasses import asdict

import msgspec

from inspector.analysis.doctor.flow.shapes import GraphShape, Rejection
from inspector.api.graph import Log
from inspector.api.source import Source
from inspector.history.thread import Thread
from inspector.replay.attachment import Attachment
from inspector.replay.recorded import recorded_run
from inspector.replay.target import find_target
from inspector.support.errors import InspectorError, listing
from inspector.support.keys import Key


class ExaminedGraph:
    """It is loaded in a process of its own, and no node runs."""

    def __init__(self, source: Source, thread: str | None, graph: str | None, python: str | None, log: Log) -> None:
        """Whatever is not named is as it was recorded for that thread, or for the newest."""
        database, store = source.database, source.database.store
        if thread is None or database.has_only_runs(str(thread)):
            sample = next(database.each_thread(database.threads(1)), None)
        else:
            sample = database.thread(source.thread_id(thread))
        run = recorded_run(store, sample, sample.head()) if sample else None
        self._attachment = Attachment(store, find_target(graph, python, store.name, run), log)
        self._log = log
        self._unmatched: dict[str, None] = {}
        self.shapes: Mapping[str, GraphShape] = {
            name: msgspec.convert(msgspec.to_builtins(asdict(shape)), GraphShape)
            for name, shape in self._attachment.shapes.items()
        }

    def rejections(self, thread: Thread, key: Key) -> list[Rejection]:
        try:
            return [Rejection(*each) for each in self._attachment.invalid_values(thread, key)]
        except InspectorError as error:
            self._log(str(error))
            return []

    def note_mismatch(self, thread_id: str) -> None:
        self._unmatched[thread_id] = None

    @property
    def warnings(self) -> list[str]:
        """Once the doctor has run."""
        if not self._unmatched:
            return []
        return [f"The graph lacks nodes or channels of {listing(list(self._unmatched))}, so only the rows were used."]

    def close(self) -> None:
        self._attachment.close()
