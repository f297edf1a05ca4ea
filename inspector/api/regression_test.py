"""Keeping a run as a pytest file and a fixture. The test is run once before it is written."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from inspector.analysis.doctor.evidence import EvidenceFinder
from inspector.api.deploy_check import offline_request
from inspector.api.graph import Log
from inspector.api.records import WrittenTest
from inspector.api.replay_assertion import request_of
from inspector.api.source import Source
from inspector.export.fixture import write_fixture
from inspector.export.machine_paths import PathSwap, folders_here, hiding
from inspector.history.lookup import LATEST
from inspector.history.thread import Thread
from inspector.replay.offline import OfflineRequest
from inspector.replay.process import WrongInterpreter
from inspector.replay.regression.literals import facts_of, without_secrets
from inspector.replay.regression.project import ways_to_name
from inspector.replay.regression.scope import Scope, scope_of
from inspector.replay.regression.source import source_of
from inspector.replay.regression.verdict import Arguments, Trial, Verdict, trial
from inspector.replay.reported import refuse_to_compare
from inspector.replay.rerun.stretches import route_of
from inspector.replay.target import Target, served_graph, target_for
from inspector.store.protocol import Store, refuse_source
from inspector.store.sqlite.own_files import is_encrypted
from inspector.support.errors import InspectorError, listing
from inspector.support.new_file import new_file
from inspector.support.pacing import Progress, unwatched
from inspector.support.paths import format_path, parse_path
from inspector.support.units import count

__all__ = ["RegressionRequest", "write_test"]

_TAKEN = "Choose another name, or add --force to replace it."
_NO_PROMPTS = "This file has no prompts, so the test will not notice a change to one. `lgi run` records them."


class RegressionRequest(NamedTuple):
    """As it was typed."""

    graph: str | None = None
    python: str | None = None
    live: Sequence[str] = ()
    stubs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    context: str | None = None
    config: str | None = None
    redact_paths: Sequence[str] = ()


def write_test(
    source: Source, thread: str, step: int | str, ns: str, out: str, typed: RegressionRequest, log: Log,
    force: bool = False, progress: Progress = unwatched,
) -> WrittenTest:  # fmt: skip
    store, view = source.database.store, source.thread(thread)
    path = os.path.abspath(os.path.expanduser(out))
    stem, extension = os.path.splitext(os.path.basename(path))
    if extension != ".py":
        raise InspectorError(f"{out} is not a Python file's name. Give one such as tests/test_refund.py.")
    fixture = f"{out.removesuffix('.py')}.sqlite"
    for name in (out, fixture):
        refuse_source(store, name)
    start = None if step == LATEST and not ns else view.step(step, ns).key
    scope = scope_of(view.history, start, store.recording)
    for stretch in () if store.capabilities.stored_rows else scope.stretches:
        refuse_to_compare(view.history, stretch)
    target = target_for(typed.graph, typed.python, store, view.history, scope.start)
    typed = typed._replace(graph=typed.graph or served_graph(store, view.history, scope.start))
    with _both(out, fixture, force) as (test_partial, fixture_partial):
        writer = _Writer(store, view.history, scope, typed, target, os.path.dirname(path))
        writer.try_out(fixture_partial, log, progress)
        with open(test_partial, "w", encoding="utf-8") as file:
            file.write(source_of(stem, writer.given, writer.route, writer.facts, writer.verdict.is_a_calls_error))
    warnings, failure = writer.warnings, writer.verdict.failure
    if not (stem.startswith("test_") or stem.endswith("_test")):
        warnings.append(f"pytest finds {stem}.py only if it is named. Start its name with test_.")
    return WrittenTest(
        out, fixture, view.id, scope.start.checkpoint_id, view.history.outline(scope.start).step, writer.turns,
        writer.route, writer.given.fixed, failure is None, failure, [*writer.given.ignore], writer.masked, warnings,
    )  # fmt: skip


class _DoesNotLoad(Exception):
    def __init__(self, error: InspectorError) -> None:
        self.error = error


class _Writer:
    def __init__(
        self, store: Store, thread: Thread, scope: Scope, typed: RegressionRequest, target: Target, home: str
    ) -> None:
        self._store, self._thread, self._scope = store, thread, scope
        self._typed, self._target, self._home = typed, target, home
        self.route = [name for stretch in scope.stretches for name in route_of(thread, stretch.keys)]
        self.turns = scope.turns(thread)
        self.warnings: list[str] = []

    def try_out(self, fixture: str, log: Log, progress: Progress) -> None:
        """Writes the fixture, and runs what the test will run."""
        ways = list(ways_to_name(self._target, self._typed.graph, self._home))
        # A script's arguments are seldom needed, and may hold what was to be redacted.
        ways = [way._replace(argv=[]) for way in ways] + [w for w in ways if w.argv and not self._typed.redact_paths]
        failures: list[InspectorError] = []
        loading: list[Arguments] = []
        for named in ways:
            try:
                self._try_way(named, fixture, log, progress)
            except _DoesNotLoad as wrapped:
                failures.append(wrapped.error)
                continue
            loading.append(named)
            if not self.verdict.failure or self.given.fixed or self.given.live:
                return
        if not loading:
            error = failures[-1]
            raise WrongInterpreter(error.cause, self._target) if isinstance(error, WrongInterpreter) else error
        if len(ways) > 1:  # none passes, so the plainest is kept
            self._try_way(loading[0], fixture, log, progress)

    def _try_way(self, named: Arguments, fixture: str, log: Log, progress: Progress) -> None:
        self.warnings, root = [], os.path.normpath(os.path.join(self._home, named.root))
        self._write_fixture(fixture, root, progress)
        self.given = self._with_settings(named, root)
        # By the interpreter that was named, though the test may have to do with pytest's.
        tried = self.given._replace(python=self._target.python)
        with trial(fixture, self._home, tried, request_of(tried), log) as opened:
            try:
                opened.load()
            except InspectorError as error:
                raise _DoesNotLoad(error) from None
            progress("replaying", 0, len(self._scope.stretches))
            self.verdict = self._judge(opened)
            self.facts = facts_of(opened.thread, opened.thread.head(), self._scope.start, self.given.ignore)
        self._warn(fixture)

    def _write_fixture(self, path: str, root: str, progress: Progress) -> None:
        if os.path.exists(path):
            os.remove(path)
        keys, paths = self._scope.keys(self._thread), [*map(parse_path, self._typed.redact_paths)]
        self.masked = write_fixture(self._store, self._thread, keys, path, paths, hiding(folders_here(root)), progress)
        self._is_first = self._scope.start == min(key for key in keys if key.ns == self._thread.top)

    def _with_settings(self, named: Arguments, root: str) -> Arguments:
        typed, start = self._typed, self._scope.start
        request = offline_request(OfflineRequest(True, False, typed.live, typed.stubs), typed.context, typed.config)
        assert request.offline is not None
        if twice := [name for name, answers in request.offline.stubs.items() if len(answers) > 1]:
            raise InspectorError(f"A test has one stub for each name, and {listing(twice)} has several. Give one.")
        config = {name: value for name, value in (request.config or {}).items() if value}
        stub = {name: answers[0] for name, answers in request.offline.stubs.items()}
        given: dict[str, Any] = {"context": request.context, "config": config, "stub": stub, "argv": named.argv}
        given, hidden = without_secrets(given, PathSwap({root: "."}))
        if hidden:
            self.warnings.append(f"The test has a stand-in for the secret at {listing([*map(format_path, hidden)])}.")
        place = EvidenceFinder(self._thread).evidence("show", start, ()).arguments[1]
        step = None if self._is_first else int(place) if place.lstrip("-").isdecimal() else place
        ignore = [format_path(parse_path(each)) for each in typed.ignore]
        return named._replace(step=step, ns=start.ns, live=request.offline.live, ignore=ignore, **given)

    def _judge(self, opened: Trial) -> Verdict:
        scope = self._scope
        # Trying both ways would make a live call twice.
        if scope.has_failed or (scope.may_have_failed and not self.given.live):
            verdict = opened.fixed()
            if scope.has_failed or verdict.has_raised:
                # Its past calls may be missing from a plain file. In a recording, that call came after the failure.
                is_strict = verdict.unproven is not None and self._store.recording is None
                self.given = self.given._replace(fixed=True, strict=is_strict, ignore=[])
                return verdict._replace(failure=verdict.unproven) if is_strict else verdict
        verdict = opened.same(finds_unsteady=True)
        if found := [each for each in verdict.ignored if each not in self.given.ignore]:
            self.warnings.append(
                f"The test ignores {listing(found)}, on which two runs of the same code did not agree."
            )
        self.given = self.given._replace(ignore=verdict.ignored)
        return verdict

    def _warn(self, fixture: str) -> None:
        given, warnings = self.given, self.warnings
        warnings += () if self.verdict.failure else self.verdict.doubts
        if not given.fixed and self._store.recording is None:
            warnings.append(_NO_PROMPTS)
        if left := self._scope.turns_left_out:
            warnings.append(f"To stay small, it leaves out {count(left, 'earlier turn')}. A STEP names one of those.")
        if given.live:
            warnings.append(f"Each run of the test really calls {listing(given.live)}.")
        if given.python is None and os.path.dirname(self._target.python) != os.path.dirname(sys.executable):
            warnings.append(
                f"It was tried on {self._target.python}. Run pytest with both lgi and the project's packages."
            )
        if is_encrypted(fixture):
            warnings.append("The fixture is encrypted as its source is, so the test needs LANGGRAPH_AES_KEY.")


@contextmanager
def _both(test: str, fixture: str, force: bool) -> Iterator[tuple[str, str]]:
    """Scratch paths. The fixture takes its name first, and goes again if the test cannot."""
    is_published = False
    try:
        with new_file(test, force, _TAKEN) as test_partial:
            with new_file(fixture, force, _TAKEN) as fixture_partial:
                yield test_partial, fixture_partial
            is_published = True
    except BaseException:
        if is_published:
            os.remove(os.path.expanduser(fixture))
        raise
