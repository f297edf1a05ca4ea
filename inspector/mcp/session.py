"""From a tool's name and arguments to its answer, one call at a time."""

import os
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any

import msgspec

from inspector.api.masks import Mask, Masks
from inspector.api.source import Source, databases_under, open_source
from inspector.mcp.pages import page
from inspector.mcp.tools import TOOLS, ListTool
from inspector.support.cache import Cache
from inspector.support.errors import InspectorError, did_you_mean, listing

LAST = "@last"
_MOST_OFFERED = 10
_MOST_MASKS_KEPT = 1000


class Session:
    """With no `open_given`, each call names its database, which can then only be a file or a folder."""

    def __init__(self, open_given: Callable[[], Source] | None, is_kept: bool = True, hides: bool = True) -> None:
        """A source that `is_kept` is opened now, and once. `hides` masks credentials."""
        self._open_given, self._hides = open_given, hides
        self._kept = open_given() if open_given and is_kept else None
        self._masks: Cache[Hashable, Mask] = Cache(_MOST_MASKS_KEPT)
        self._lock = threading.Lock()
        if self._kept:
            self._kept.release()

    @property
    def takes_db(self) -> bool:
        return self._open_given is None

    def answer(self, name: str, given: Mapping[str, Any]) -> str:
        if name not in TOOLS:
            raise InspectorError(
                f"There is no tool '{name}'.{did_you_mean(name, TOOLS)} They are {listing([*TOOLS], 20)}."
            )
        arguments = {key: value for key, value in given.items() if value is not None}
        db = arguments.pop("db", None) if self.takes_db else None
        try:
            tool = msgspec.convert(arguments, TOOLS[name], strict=False)
        except msgspec.ValidationError as error:
            takes = listing([*["db"] * self.takes_db, *TOOLS[name].__struct_fields__], 20)
            raise InspectorError(f"{error}. The tool '{name}' takes {takes}.") from None
        with self._lock, self._opened(db) as source:
            result = tool.run(source, Masks(source, self._hides, self._masks))
            recording = source.recording()
            about_source = list(filter(None, [source.partial_view, recording and recording.warning]))
            chosen = (tool.item, tool.inside) if isinstance(tool, ListTool) else (None, "")
            return page(result, about_source, tool.offset, tool.limit, *chosen)

    def close(self) -> None:
        if self._kept:
            self._kept.close()

    @contextmanager
    def _opened(self, db: object) -> Iterator[Source]:
        if self._kept is None:
            with closing(self._open_given() if self._open_given else _local(db)) as source:
                yield source
            return
        try:
            yield self._kept.afresh()
        finally:
            self._kept.release()


def _local(db: object) -> Source:
    """A URL would take the user's credentials to a host that the model chose, and `saver:` would run code."""
    if db is None:
        try:
            return open_source(LAST)
        except InspectorError:
            raise InspectorError(f"This project has no recording, so give `db`.{_offer()}") from None
    if db == LAST:
        return open_source(LAST)
    path = os.path.abspath(os.path.expanduser(str(db).replace("\0", "")))
    if not os.path.exists(path):
        raise InspectorError(
            "`db` is not the path of a file or a folder. For any other source, the user starts the server as "
            f"`lgi mcp DB`.{_offer()}"
        )
    return open_source(path)


def _offer() -> str:
    found = [each.path for each in islice(databases_under(os.curdir), _MOST_OFFERED)]
    return f" Under this folder are {listing(found, _MOST_OFFERED)}." if found else ""
