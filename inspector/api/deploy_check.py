"""Whether new code would strand the threads that a database holds, or would run them differently."""

from collections.abc import Generator, Sequence
from typing import NamedTuple

from inspector.api.checks import Check
from inspector.api.graph import Log
from inspector.api.selection import EVERY_THREAD, Selector, chosen_rows
from inspector.api.source import Source
from inspector.replay.check.run import DeployCheck, Options
from inspector.replay.offline import OFFLINE_NOTICE, OfflineRequest, parse_offline
from inspector.replay.request import Request, parse_config, parse_json
from inspector.replay.rerun.code import Code, Where
from inspector.support.errors import InspectorError
from inspector.support.paths import parse_path
from inspector.support.units import count

__all__ = ["OFFLINE_NOTICE", "USUAL_SECONDS", "CheckRequest", "CodeCheck"]

USUAL_SECONDS = 60.0


class CheckRequest(NamedTuple):
    """As it was typed."""

    graph: str | None = None
    python: str | None = None
    replay: bool = False
    context: str | None = None
    config: str | None = None
    loose: bool = False
    stubs: Sequence[str | tuple[str, str]] = ()
    ignore: Sequence[str] = ()
    timeout: float = USUAL_SECONDS


def offline_request(offline: OfflineRequest, context: str | None, config: str | None) -> Request:
    """For a run that repeats the past, with the answers that it had."""
    given = None if context is None else parse_json(context, "The context")
    options = parse_offline(offline._replace(reuses_answers=True))
    return Request(context=given, config=parse_config(config), offline=options)


class CodeCheck(Check):
    """`log` gets what the code prints, but only for one thread: for many, nobody could tell whose it is."""

    groups_findings = True

    def __init__(
        self, source: Source, thread: str | None, typed: CheckRequest, log: Log, selector: Selector = EVERY_THREAD
    ) -> None:
        needing = {"--loose": typed.loose, "--stub": typed.stubs, "--ignore": typed.ignore}
        if not typed.replay and (flag := next((flag for flag, value in needing.items() if value), None)):
            raise InspectorError(f"{flag} is for a replay. Add --replay; without it, no node runs.")
        if not typed.timeout > 0:
            raise InspectorError(f"A timeout of {typed.timeout:g} s would check nothing. Give more than 0.")
        rows = chosen_rows(source, thread, selector)
        thread_id = None if thread is None else source.thread_id(thread)
        request = offline_request(OfflineRequest(is_loose=typed.loose, stubs=typed.stubs), typed.context, typed.config)
        where = Where(typed.graph, typed.python)
        code = Code(source.database.store, where, request, log if thread_id else lambda _: None)
        named = {"--graph": typed.graph, "--python": typed.python}
        flags = tuple(word for flag, value in named.items() if value for word in (flag, value))
        options = Options(typed.replay, [*map(parse_path, typed.ignore)], typed.timeout, flags)
        self._check, self._replays = DeployCheck(source.database, thread_id, code, options, rows), typed.replay
        super().__init__(source, self._check, caveats=[selector.nothing_found] * (rows == []))

    def scan(self) -> Generator[float, None, None]:
        """Closing it ends the graph's process."""
        yield from super().scan()
        if threads := self._check.counts.without_prompts:
            self.caveats.append(
                f"No prompt was compared in {count(threads, 'thread')}, since checkpoints hold none. `lgi run` records "
                "them."
            )

    @property
    def summary(self) -> str:
        """What was looked at."""
        counts = self._check.counts
        checked = f"Of {count(counts.all, 'thread')}, {counts.stopped:,} had not finished and"
        checked += f" {'was' if counts.stopped == 1 else 'were'} checked."
        return checked + f" {counts.replayed:,} {'was' if counts.replayed == 1 else 'were'} replayed." * self._replays
