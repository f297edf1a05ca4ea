"""The main screen's keys for time travel, and the view of a run as it happens."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from textual.binding import Binding, BindingType

from inspector.history.database import Database
from inspector.render.entries import Entry
from inspector.render.safe import safe
from inspector.render.text import fit, line
from inspector.support.errors import InspectorError
from inspector.support.paths import format_path
from inspector.tui.messages import Inquiry
from inspector.tui.replay_settings import Form, ReplaySettings
from inspector.tui.screens.investigating import InvestigatingScreen
from inspector.tui.screens.viewer import ViewerScreen
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.panel import Panel

if TYPE_CHECKING:
    from inspector.replay.attachment import Attachment
    from inspector.replay.run import Outcome, Replay


class TravellingScreen(InvestigatingScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("r", "replay", "Replay from this step, or retry it", id="replay"),
        Binding("e", "edit", "Edit this field, and run on", id="edit"),
        Binding("a", "answer", "Answer the question asked at this step", id="answer"),
        Binding("R", "again", "Run the last replay again, with the code as it is now", id="again"),
        Binding("V", "graph", "Attach the graph, and show its nodes and reducers", id="graph"),
        Binding("O", "log", "Read what the graph printed", id="log"),
    ]

    def __init__(
        self,
        database: Database,
        bench: ReplaySettings,
        thread_id: str | None = None,
        owns_database: bool = False,
        replay: "Replay | None" = None,
    ) -> None:
        """With a `replay`, the database is its copy, and the run starts as the screen opens."""
        super().__init__(database, thread_id, owns_database)
        self.bench = bench
        self.replay = replay
        self.guide = Bar("guide")
        self.log_panel = Panel("log")
        self.log_panel.border_title = "Log · O reads all"
        self._attachment: Attachment | None = None
        self._logged: tuple[str, ...] = ()
        self._asked_to_attach = bench.graph is not None and replay is None
        self._reveals_start = bool(replay and replay.start.ns)
        if replay:
            self.standing = "replay copy, running"

    def on_mount(self) -> None:
        if self.replay:
            self.jobs.run(
                "run",
                self.replay.run,
                self._ended,
                label="running the graph",
                failed=self._stopped,
                on_cancel=partial(self._stopped, "Cancelled."),
            )
        if self.bench.guide:
            self.mount(self.guide, after=self.header)

    def on_unmount(self) -> None:
        if self._attachment:
            self._attachment.close()

    def tick(self) -> None:
        super().tick()
        thread = self.timeline.thread
        if thread and self._asked_to_attach:
            self._asked_to_attach = False
            self._attach_graph(self.bench.graph_for(thread.id), lambda _: None)
        if thread and self.replay and self._reveals_start:
            self._reveals_start = False
            self.go_to(thread.id, self.replay.start, ())
        if self.bench.guide and (row := self.timeline.current):
            field = self.field if self.pane is self.details else None
            self.guide.show((self.bench.guide(row.key.thread_id, row.key.ns, field or (), bool(self.replay)), "good"))
        last = tuple(list(self.bench.log)[-3:])
        if last != self._logged and (self.replay or self._attachment):
            self._logged = last
            if not self.log_panel.is_attached:
                self.query_one("#right").mount(self.log_panel)
            self.log_panel.show(lambda width, _: (fit(line((text, "dim")), width) for text in last))

    def _ended(self, outcome: "Outcome") -> None:
        self.standing = "replay copy"
        said = " ".join(" ".join([outcome.error or "The run has ended.", *outcome.warnings]).split())[:300]
        self.notify(
            safe(f"{said} c compares it with the original, and R runs it again."),
            severity="error" if outcome.error else "information",
            markup=False,
        )
        self.show_step()

    def _stopped(self, why: str | InspectorError) -> None:
        self.standing = "replay copy"
        self.notify(safe(f"{why} The steps that were saved are kept."), severity="warning", markup=False)
        self.show_step()

    def _ask(self, focus: str, **texts: str) -> None:
        from inspector.tui.screens.replay_form import ReplayForm

        if row := self.timeline.current:
            last = self.bench.last.texts if self.bench.last else {}
            kept = {name: last[name] for name in ("context", "config") if name in last}
            code = {"graph": self.bench.graph_for(row.key.thread_id), "python": self.bench.python or ""}
            # A task's row stands for the step that it started from.
            form = Form(self.database, row.start or row.key, {**code, **kept, **texts})
            self.app.push_screen(ReplayForm(self.bench, form, focus))

    def action_replay(self) -> None:
        self._ask("stop")

    def action_edit(self) -> None:
        self._with_field(lambda _thread, _key, path: self._ask("value", path=format_path(path)), state_only=False)

    def action_answer(self) -> None:
        row = self.timeline.current
        task = row.task if row else None
        self._ask("answer", **({"to": task.label} if task else {}))

    def action_again(self) -> None:
        from inspector.tui.screens.replay_form import ReplayForm

        if self.bench.last:
            self.app.push_screen(ReplayForm(self.bench, self.bench.last, "stop", at_once=True))
        else:
            self.action_replay()

    def action_log(self) -> None:
        lines = list(self.bench.log) or ["The graph has printed nothing."]
        self.app.push_screen(ViewerScreen(Entry("log", "Log", in_full=lambda: lines)))

    def action_graph(self) -> None:
        from inspector.render.graph import shape_entries
        from inspector.tui.screens.results import ResultsScreen

        thread, row = self.timeline.thread, self.timeline.current
        if thread is None or row is None:
            return

        def show(attachment: "Attachment") -> None:
            produce = partial(shape_entries, attachment.shapes, thread.unattached(), row.key)
            self.post_message(Inquiry(ResultsScreen(f"Graph · {attachment.target.spec}", self.database, produce)))

        if graph := self.bench.graph_for(thread.id):
            self._attach_graph(graph, show)
        else:
            self.notify("Name the graph first: press r, or start lgi with --graph.", severity="warning")

    def _attach_graph(self, graph: str, then: "Callable[[Attachment], None]") -> None:
        thread, earlier = self.timeline.thread, self._attachment

        def load() -> "tuple[Attachment, list[str]]":
            from inspector.replay.attachment import Attachment
            from inspector.replay.shape import mismatches
            from inspector.replay.target import find_target

            store = self.database.store
            attachment = Attachment(store, find_target(graph, self.bench.python, store.name), self.bench.log.append)
            self.database.exact_state = attachment.exact
            if earlier:
                earlier.close()
            return attachment, mismatches(attachment.shapes, thread.unattached(), thread.head()) if thread else []

        def loaded(result: "tuple[Attachment, list[str]]") -> None:
            self._attachment = result[0]
            self.standing += "" if "attached" in self.standing else " · graph attached"
            for mismatch in result[1]:
                self.notify(safe(mismatch), severity="warning", markup=False, timeout=10)
            if shown := self.timeline.thread:
                self.timeline.update(partial(self.database.thread, shown.id))
            then(result[0])

        self.jobs.run("attach", load, loaded, label="loading the graph")
