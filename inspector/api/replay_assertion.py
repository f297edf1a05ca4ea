"""What a test that `lgi test` wrote calls."""

import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any

from inspector.api.deploy_check import offline_request
from inspector.api.records import Replayed
from inspector.api.replay import as_typed
from inspector.replay.offline import OfflineRequest
from inspector.replay.regression.verdict import Arguments, trial
from inspector.replay.request import Request
from inspector.replay.rerun.divergence import printable
from inspector.support.errors import InspectorError


def assert_replays(
    fixture: str | os.PathLike[str],
    *,
    graph: str,
    root: str = ".",
    step: int | str | None = None,
    ns: str = "",
    fixed: bool = False,
    strict: bool = False,
    live: str | Sequence[str] = (),
    stub: Mapping[str, Any] | None = None,
    loose: bool = False,
    ignore: str | Sequence[str] = (),
    context: Any = None,
    config: Mapping[str, Any] | None = None,
    python: str | None = None,
    paths: Sequence[str] = (),
    argv: Sequence[str] = (),
) -> Replayed:
    """Replay a fixture offline, and raise AssertionError at the first request, route or state that is not as it was.

    `root` is the project's folder, from the fixture's. The graph runs there, in a process of its own, and `graph`,
    `python` and the import `paths` are relative to it. `ignore` names fields of the state that may differ.

    With `fixed`, the fixture ends in a failure, and the run has only to get past that. It may then end at a call that
    has no past. With `strict` too, that call may not be inside the node that failed.
    """
    __tracebackhide__ = True  # so that pytest points at the test
    path = os.path.abspath(fixture)
    if not os.path.isfile(path):
        raise InspectorError(f"The fixture {path} is missing. Commit it with its test, even if git ignores such files.")
    lives, ignored = ([each] if isinstance(each, str) else each for each in (live, ignore))
    given = Arguments(
        graph, root, step, ns, fixed, strict, lives, stub, loose, ignored, context, config, python, paths, argv
    )
    try:
        with trial(path, os.path.dirname(path), given, request_of(given), _log) as opened:
            verdict = opened.fixed() if fixed else opened.same()
    except InspectorError as error:  # without lgi's own frames
        raise InspectorError(str(error)) from None
    if verdict.failure:
        raise AssertionError(verdict.failure)
    return Replayed(verdict.route, verdict.state)


def request_of(given: Arguments) -> Request:
    stubs = [(name, as_typed(value, name)) for name, value in (given.stub or {}).items()]
    context = None if given.context is None else as_typed(given.context, "context")
    config = None if given.config is None else as_typed(dict(given.config), "config")
    return offline_request(OfflineRequest(True, given.loose, given.live, stubs), context, config)


def _log(text: str) -> None:
    """pytest shows it with a failure: what the nodes printed, and the traceback."""
    print(printable(text.expandtabs()), file=sys.stderr)
