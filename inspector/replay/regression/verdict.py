"""Running a fixture: all that a generated test does, and what `lgi test` tries before it writes one."""

import os
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from inspector.codec.plain import to_plain
from inspector.export.fixture import write_local_copy
from inspector.export.machine_paths import PathSwap, folders_here
from inspector.history.database import Database
from inspector.history.lookup import find_checkpoint
from inspector.history.thread import Thread
from inspector.replay.process import Log
from inspector.replay.regression.fixing import judge_fix
from inspector.replay.request import Request
from inspector.replay.rerun.code import Code, Where
from inspector.replay.rerun.divergence import Divergence, printable
from inspector.replay.rerun.running import Rerun, Rerunner, doubts_among
from inspector.replay.rerun.steadying import steady_divergence
from inspector.replay.rerun.stretches import Stretch, route_of, stretches_of, with_its_end_tried
from inspector.store.opening import open_store
from inspector.support.errors import InspectorError
from inspector.support.paths import format_path, parse_path
from inspector.support.scratch import scratch_folder

_AFRESH = "If the change is meant, run the program again and write the test anew with `lgi test --force`."


class Arguments(NamedTuple):
    """Those of `assert_replays`, which says what each means."""

    graph: str
    root: str = "."
    step: int | str | None = None
    ns: str = ""
    fixed: bool = False
    strict: bool = False
    live: Sequence[str] = ()
    stub: Mapping[str, Any] | None = None
    loose: bool = False
    ignore: Sequence[str] = ()
    context: Any = None
    config: Mapping[str, Any] | None = None
    python: str | None = None
    paths: Sequence[str] = ()
    argv: Sequence[str] = ()


class Verdict(NamedTuple):
    # None if it passes.
    failure: str | None
    route: list[str]
    state: dict[str, Any]
    # With any paths that were found to differ in every run.
    ignored: list[str]
    # How the run is known to differ from the application's own.
    doubts: list[str]
    has_raised: bool = False
    is_a_calls_error: bool = False
    # What the test would fail with under `strict`.
    unproven: str | None = None


class Trial:
    """An open fixture, and the code that it runs on."""

    def __init__(self, thread: Thread, code: Code, folder: str, given: Arguments) -> None:
        self.thread, self._given = thread, given
        self._rerunner = Rerunner(code, thread, folder)
        start = None if given.step is None else find_checkpoint(thread, given.ns, given.step)
        self._stretches = stretches_of(thread, start).runnable

    def load(self) -> None:
        rerunner = self._rerunner
        start = self._stretches[0].trail[0] if self._stretches else self.thread.head()
        rerunner.code.child(rerunner.code.setup(self.thread, start, rerunner.recording).target)

    def same(self, finds_unsteady: bool = False) -> Verdict:
        """Whether the run is as it was."""
        ignored, route = [*map(parse_path, self._given.ignore)], list[str]()
        state: dict[str, Any] = {}
        doubts: dict[str, None] = {}
        found = None
        if not self._stretches:
            raise InspectorError("No step of the fixture can be run from there. Write it again with `lgi test`.")
        for stretch in self._stretches:
            if finds_unsteady:
                found, ignored, cautions, _ = steady_divergence(self._rerunner, stretch, ignored)
            else:
                with self._rerunner.run(stretch) as run:
                    found, cautions = self._rerunner.divergence(run, ignored), run.cautions
                    route, state = route + route_of(run.thread, run.chain), _state(run)
            doubts.update(dict.fromkeys(doubts_among(cautions)))
            if found:
                break
        failure = found and self._failure(found, _advice_on(found), list(doubts))
        return Verdict(failure, route, state, [*map(format_path, ignored)], list(doubts))

    def fixed(self) -> Verdict:
        """Whether the run gets past its failure."""
        with self._rerunner.run(self._last(), is_unbounded=True) as run:
            found, call, unproven = judge_fix(self._rerunner, run)
            route, state, doubts = route_of(run.thread, run.chain), _state(run), doubts_among(run.cautions)
        strictly = unproven and self._failure(unproven, [_UNPROVEN, *_advice_on(unproven, False)], doubts)
        advice = _advice_on(found, False) if found else []
        if call:
            advice = [f"That is the old error of {call.name!r}, which an offline run raises again, fixed or not."]
            advice.append(_ways_to_answer(call.kind, call.name))
        failure = self._failure(found, advice, doubts) if found else strictly if self._given.strict else None
        has_raised = found is not None and found.kind == "new-error"
        return Verdict(failure, route, state, [], doubts, has_raised, call is not None, strictly)

    def _last(self) -> Stretch:
        return with_its_end_tried(self.thread, self._stretches, self.thread.head())

    def _failure(self, found: Divergence, advice: list[str], doubts: list[str]) -> str:
        first, *diff = found.lines()
        legend = " (- was, + is now)" * bool(diff)
        rest = map(printable, (*doubts, *advice))
        return "\n".join([f"At {self.thread.step_name(found.key)}: {first}{legend}", *diff, *rest])


_UNPROVEN = "The node that failed makes this call, and nothing answers it, so the test cannot tell whether it is fixed."


@contextmanager
def trial(fixture: str, home: str, given: Arguments, request: Request, log: Log) -> Iterator[Trial]:
    """`home` is the folder that `given.root` is relative to."""
    root = Path(os.path.normpath(os.path.join(home, given.root)))
    if not root.is_dir():
        raise InspectorError(f"The project's folder, {root}, does not exist. Correct `root`, or move the test back.")
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder(tempfile.gettempdir(), "lgi-test-")).path
        local = os.path.join(folder, "fixture.sqlite")
        with closing(open_store(fixture)) as store:
            rows = store.threads()
            if len(rows) != 1:
                raise InspectorError(
                    f"{fixture} has {len(rows):,} threads, and a fixture has one. `lgi test` writes it."
                )
            thread = Database(store).thread(rows[0].thread_id)
            thread.readable_state(thread.head())
            write_local_copy(store, thread, local, PathSwap(folders_here(str(root))))
        store = stack.enter_context(closing(open_store(local)))
        python = given.python and os.path.join(root, given.python)
        # Where there is no such environment, as in CI, the tests' own has the project's packages.
        python = python if python and os.path.exists(python) else sys.executable
        where = Where(given.graph, python, root, [os.path.join(root, each) for each in given.paths], given.argv)
        code = stack.enter_context(closing(Code(store, where, request, log)))
        yield Trial(Database(store).thread(thread.id), code, folder, given)


def _state(run: Rerun) -> dict[str, Any]:
    return {name: to_plain(value) for name, value in run.thread.state(run.thread.head()).values.items()}


def _advice_on(found: Divergence, can_be_written_anew: bool = True) -> list[str]:
    advice = []
    if call := found.call:
        loose = " loose=True reuses the old reply." * (call.before is not None)
        advice += [f"No live call was made.{loose}", _ways_to_answer(call.kind, call.name)]
    elif found.kind == "changed-state":
        advice.append(f"If the field may differ, add ignore=[{format_path(found.changes[0].path)!r}].")
    return advice + [_AFRESH] * (can_be_written_anew and found.kind not in ("new-error", "unknown-call"))


def _ways_to_answer(kind: str, name: str) -> str:
    name = "model" if kind == "model" else name
    return f"In the test, live=[{name!r}] lets it really run, and stub={{{name!r}: ...}} answers for it."
