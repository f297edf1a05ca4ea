"""The methods of `Inspector` that total, weigh and diagnose."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any, Unpack

from inspector.api import records
from inspector.api.methods.base import Base, FilePath, log, path_text, then_releases, warn_caller
from inspector.api.selector import Selectors, selector_of


class Examining(Base):
    @then_releases
    def stats(
        self,
        thread: str | None = None,
        *,
        by: str | Iterable[str] | None = None,
        config: FilePath | None = None,
        **selectors: Unpack[Selectors],
    ) -> list[Any]:
        """A thread's `NodeStats`. With `by` or no thread, a dict of runs, tokens, cost and time for each group."""
        from inspector.api.stats import stats_or_totals

        rows, notes = stats_or_totals(self._now(), thread, by, selector_of(**selectors), path_text(config))
        warn_caller(notes)
        return rows

    @then_releases
    def sql(
        self, query: str, *, out: FilePath | None = None, force: bool = False, **selectors: Unpack[Selectors]
    ) -> list[dict[str, Any]]:
        """The rows of a DuckDB query. With `out`, they go to a new .csv, .parquet or .jsonl file instead."""
        from inspector.api.query import answering

        with answering(self._now(), query, path_text(out), force, selector_of(**selectors)) as answer:
            rows = list(answer.records())
        warn_caller(answer.warnings)
        return rows

    @then_releases
    def sizes(
        self,
        thread: str | None = None,
        *,
        path: str | None = None,
        ns: str = "",
        nodes: bool = False,
        **selectors: Unpack[Selectors],
    ) -> records.Sizes:
        """Where the bytes are, in the whole file or in one thread. `path` and `nodes` add `parts` and `nodes`."""
        from inspector.api.sizes import Measurement

        measurement = Measurement(self._now(), thread, path, ns, selector_of(**selectors)).run()
        if path is not None:
            from inspector.render.sizes import describe

            measurement.add_parts(describe)
        if nodes:
            measurement.add_nodes()
        return measurement.record()

    @then_releases
    def audit(self) -> list[records.Finding]:
        """What could be saved and how, largest saving first."""
        from inspector.api.checks import audit

        return audit(self._now()).run().records()

    @then_releases
    def doctor(
        self,
        thread: str | None = None,
        *,
        graph: str | None = None,
        python: FilePath | None = None,
        recovered: bool = False,
        **selectors: Unpack[Selectors],
    ) -> list[records.Finding]:
        """What went wrong, in every thread or in one, gravest first.

        `graph`, such as "agent.py:graph", settles what the rows leave open. No node runs.
        """
        from inspector.api.checks import doctor

        source, selector = self._now(), selector_of(**selectors)
        if graph is None and python is None:
            return doctor(source, thread, None, selector, recovered).run().records()
        from inspector.api.examined_graph import ExaminedGraph

        with closing(ExaminedGraph(source, thread, graph, path_text(python), log)) as code:
            found = doctor(source, thread, code, selector, recovered).run().records()
        for warning in code.warnings:
            warnings.warn(warning, stacklevel=3)
        return found

    @then_releases
    def patterns(
        self, by: str | Sequence[str], *, recovered: bool = False, **selectors: Unpack[Selectors]
    ) -> list[dict[str, Any]]:
        """Each kind of `doctor`'s findings, counted by "node", "day" or metadata keys."""
        from inspector.api.checks import doctor
        from inspector.api.patterns import Patterns, keys_of

        keys = keys_of(source := self._now(), by)
        return Patterns(source, doctor(source, None, None, selector_of(**selectors), recovered).run(), keys).records()

    @then_releases
    def assert_within_budget(
        self,
        *,
        max_checkpoint: int | str | None = None,
        max_channel: Mapping[str, int | str] | None = None,
        max_thread: int | str | None = None,
    ) -> None:
        """Raise AssertionError naming each thread, step and channel over budget.

        Sizes are bytes or texts such as "2MB". They override `[tool.lgi]` in the nearest pyproject.toml.
        """
        __tracebackhide__ = True  # so that pytest points at the caller
        from inspector.api.checks import budget_check

        budgets = {"max_checkpoint": max_checkpoint, "max_channel": max_channel, "max_thread": max_thread}
        findings = budget_check(self._now(), budgets).run().findings
        for finding in findings:
            if finding.severity != "error":
                warnings.warn(f"{finding.message} {finding.fix}", stacklevel=3)
        if exceeded := [finding.message for finding in findings if finding.severity == "error"]:
            raise AssertionError("\n".join(exceeded))
