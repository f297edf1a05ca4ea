"""The methods of `Inspector` that load the user's graph."""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any, Unpack

from inspector.api import records
from inspector.api.methods.base import Base, FilePath, log, path_text, several, then_releases, warn_caller
from inspector.api.selector import Selectors, selector_of
from inspector.history.lookup import LATEST


class Running(Base):
    @then_releases
    def graph(
        self,
        thread: str,
        step: int | str = LATEST,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        ns: str = "",
    ) -> records.Graph:
        """The nodes, edges and reducers of `graph`, such as "agent.py:graph", with the path that a thread took.

        The code is loaded in a process of its own, and no node runs. With no `graph`, it is a recording's own, or
        else has the edges that were seen.
        """
        from inspector.api.graph import AttachedGraph, graph_to_draw

        found = self._now().step(thread, step, ns)
        is_named = graph is not None or python is not None
        return graph_to_draw(found, is_named, lambda: AttachedGraph(found, graph, path_text(python), log)).record()

    @then_releases
    def replay(
        self,
        thread: str,
        step: int | str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        ns: str = "",
        set: Mapping[str, Any] | None = None,
        update: Mapping[str, Any] | None = None,
        resume: Any = None,
        then_resume: Sequence[Any] = (),
        to: str | None = None,
        steps: int | None = None,
        until: str | None = None,
        until_change: str | None = None,
        context: Any = None,
        config: Mapping[str, Any] | None = None,
        input: Any = None,
        reroute: bool = False,
        is_async: bool | None = None,
        offline: bool = False,
        loose: bool = False,
        live: str | Sequence[str] = (),
        stub: Mapping[str, Any] | None = None,
        same_answers: bool = False,
        out: FilePath | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> records.Replay:
        """Run on from a step, in a new file. Nodes really run, in a process of their own, unless it is a `dry_run`.

        `set` maps a path to its value afterwards, and `update` a channel to what its reducer is sent. `resume`
        answers an interrupt, and `then_resume` those that follow. `input` starts the graph again from the step,
        and a text is a user's message. Values are whatever JSON can hold.

        With `offline`, models and tools are answered from the past, but for those in `live` and `stub`. The run
        stops at the first request that differs, which the result's `mismatch` describes.
        """
        from inspector.api.replay import OfflineRequest, PreparedReplay, ReplayRequest, as_typed, starting_step
        from inspector.render.safe import safe
        from inspector.support.terminal import Terminal, has_terminal

        stubs = [(name, as_typed(value, name)) for name, value in (stub or {}).items()]
        answers = [resume, *several(then_resume)] if resume is not None else several(then_resume)
        request = ReplayRequest(
            graph,
            path_text(python),
            [(path, as_typed(value, path)) for path, value in (set or {}).items()],
            [(path, as_typed(value, path)) for path, value in (update or {}).items()],
            [as_typed(answer, "resume") for answer in answers],
            to,
            steps,
            until,
            until_change,
            None if context is None else as_typed(context, "context"),
            None if config is None else as_typed(dict(config), "config"),
            input=None if input is None else as_typed(input, "input"),
            reroute=reroute,
            is_async=is_async,
            offline=OfflineRequest(offline, loose, several(live), stubs, same_answers),
        )
        start = starting_step(self._now().thread(thread), step, ns, request)
        with closing(PreparedReplay(start, request, log, path_text(out), force=force)) as replay:
            plan = replay.plan()
            if dry_run:
                return plan
            replay.debug_at(terminal := Terminal(safe), has_terminal())
            replay.keep()
            with terminal, replay.finish() as finished:
                for warning in finished.outcome.warnings:
                    warnings.warn(warning, stacklevel=3)
                return finished.record(plan)

    @then_releases
    def check(
        self,
        thread: str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        replay: bool = False,
        loose: bool = False,
        stub: Mapping[str, Any] | None = None,
        ignore: str | Sequence[str] = (),
        context: Any = None,
        config: Mapping[str, Any] | None = None,
        timeout: float = 60,
        **selectors: Unpack[Selectors],
    ) -> list[records.Finding]:
        """The waiting and unfinished threads that `graph` would strand, gravest first. No node runs.

        With `replay`, every thread is also replayed offline, and its first divergence is a finding.
        """
        from inspector.api.deploy_check import CheckRequest, CodeCheck
        from inspector.api.replay import as_typed

        settings = {"context": context, "config": None if config is None else dict(config)}
        given_context, given_config = (None if v is None else as_typed(v, name) for name, v in settings.items())
        stubs = [(name, as_typed(value, name)) for name, value in (stub or {}).items()]
        request = CheckRequest(
            graph, path_text(python), replay, given_context, given_config, loose, stubs, several(ignore), timeout
        )
        check = CodeCheck(self._now(), thread, request, log, selector_of(**selectors)).run()
        warn_caller(check.caveats)
        return check.records()
