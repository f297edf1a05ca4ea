"""Asking for a run: its graph, calls, edits, answer and end. Enter previews it, and Enter again runs it."""

import json
import threading
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid
from textual.widgets import Input, Label
from textual.widgets.input import Selection

from inspector.api.recorded_code import RecordedCode, UntrustedCode, ValuesNeeded, Withheld
from inspector.api.replay import PreparedReplay, WrongInterpreter
from inspector.api.source import Source
from inspector.api.views import StepView
from inspector.render.entries import Entry, flatten, paragraph
from inspector.render.safe import safe
from inspector.render.text import line
from inspector.support.cancel import stop_if_cancelled
from inspector.support.errors import InspectorError, listing
from inspector.support.paths import parse_path
from inspector.tui.editor import Draft
from inspector.tui.form_opening import Opening, opening_of
from inspector.tui.form_preview import draft_entries, preview_entries
from inspector.tui.form_request import LIVE, OFFLINE, request_of
from inspector.tui.messages import Launched
from inspector.tui.replay_settings import Form, ReplaySettings, TypedEdit
from inspector.tui.screens.base import BaseScreen
from inspector.tui.widgets.bar import Bar
from inspector.tui.widgets.outline_list import OutlineList

# Each field, its label, and what to type in it.
FIELDS = {
    "graph": ("Graph", "agent.py:graph, package.module:graph, or a name in langgraph.json"),
    "python": ("Python", "the project's interpreter or virtual environment; empty: lgi's own"),
    "calls": ("Calls", "live. Or offline, and: loose, live NAME, NAME=JSON, same answers"),
    "input": ("Input", "a new message, or the graph's input as JSON"),
    "path": ("Edit", "a field, such as messages[-1].content"),
    "value": ("Value", "JSON; ^o opens $EDITOR, and ^t sends it through the reducer"),
    "answer": ("Answer", "JSON or text, for an interrupt"),
    "stop": ("Stop", "empty: at the end. Or 1 (step), before NODE, change PATH"),
    "context": ("Context", "JSON"),
    "config": ("Config", 'JSON, such as {"user_id": 7}'),
}


class ReplayForm(BaseScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab,down", "app.focus_next", "Next field", id="next-field"),
        Binding("shift+tab,up", "app.focus_previous", "Previous field", id="previous-field"),
        Binding("ctrl+o", "editor", "Edit the value in $EDITOR", id="editor", priority=True),
        Binding(
            "ctrl+t", "toggle_reducer", "Set the value, or send it through the reducer", id="reducer", priority=True
        ),
        Binding("ctrl+n", "another_edit", "Keep this edit, and add another", id="another-edit", priority=True),
        Binding("ctrl+r", "toggle_reroute", "Choose the route again after the edits", id="reroute", priority=True),
        Binding("ctrl+l", "toggle_live", "Make the calls live, or offline", id="live", priority=True),
        Binding("ctrl+y", "trust", "Trust the code that this recording names", id="trust", priority=True),
    ]
    ALWAYS_HINTED: ClassVar = [("esc", "back")]

    def __init__(self, settings: ReplaySettings, form: Form, focus: str, at_once: bool = False) -> None:
        """`at_once` runs without a preview, unless there is a warning that the user has not seen."""
        super().__init__(after_job=form.source.release)
        self._settings, self._form, self._first_field, self._at_once = settings, form, focus, at_once
        # Until it is filled, the form cannot say whether the calls are live, so an early Enter waits.
        self._is_filled = self._is_awaited = False
        self._replay: PreparedReplay | None = None
        self._subject: list[Entry] = []
        self._untrusted: UntrustedCode | None = None
        # One for each value that a recording withheld, by its name.
        self.withheld: dict[str, Input] = {}
        self.header = Bar("header")
        self.fields = {
            name: Input(form.texts.get(name, ""), placeholder=hint, compact=True, id=name, select_on_focus=False)
            for name, (_, hint) in FIELDS.items()
        }
        self.preview = OutlineList(self.jobs, "preview")
        self.preview.border_title = "Preview"

    def compose(self) -> ComposeResult:
        yield self.header
        with Grid(id="form"):
            for name, (label, _) in FIELDS.items():
                yield Label(label, id=f"{name}-label")
                yield self.fields[name]
        yield self.preview
        yield self.footer

    def on_mount(self) -> None:
        self.set_focus(self.fields[self._first_field if self.fields["graph"].value else "graph"])
        self._label_value()
        self._idle()
        self.jobs.run("fill", partial(self._opening, self._width), self._fill, failed=self._refused)

    def on_unmount(self) -> None:
        self._drop_replay()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self._untrusted is not None if action == "trust" else action != "search"  # a slash is text here

    def hints(self) -> list[tuple[str, str]]:
        return [
            *([("^y", "trust and load")] if self._untrusted else []),
            ("enter", "run" if self._replay else "preview"),
            ("^l", "offline" if self._is_live else "live"),
            ("^n", "add edit"),
            ("^r", "reroute"),
            ("tab", "next"),
            ("^o", "$EDITOR"),
            ("^t", "set or reduce"),
        ]

    def go_back(self) -> None:
        if not self.jobs.is_running("keep"):  # the run has been asked for, and is about to take the screen
            self._settings.unsent = self._form if self._form.edits else None
            self.leave()

    @property
    def _is_live(self) -> bool:
        return self.fields["calls"].value.strip().lower() in ("", LIVE)

    @property
    def _width(self) -> int:
        return max(self.app.size.width - 6, 16)

    def _step(self) -> StepView:
        key = self._form.key
        return self._form.source.thread_with_id(key.thread_id).unattached().at(key)

    def _opening(self, width: int) -> tuple[str, Opening]:
        step = self._step()
        inside = f" of {step.graph}" if step.key.ns else ""
        return f"Replay · {step.thread.id} · from {step.name}{inside}", opening_of(self._form, step, width)

    def _fill(self, opened: tuple[str, Opening]) -> None:
        title, (filled, self._subject, recorded) = opened
        if recorded:
            self._show_recorded(recorded)
        self.header.show(line(("lgi  ", "strong"), title), (self._form.source.short_name, "dim"))
        for name, text in filled.items():
            if self.fields[name].value == self._form.texts.get(name, ""):  # unless the user has begun to type
                self._put(name, text)
        self._is_filled = True
        if self._at_once or self._is_awaited:
            self._prepare()
        elif not (self._replay or self.jobs.is_running("prepare")):
            self._idle()

    def _show_recorded(self, recorded: RecordedCode) -> None:
        """An empty field stands for what was recorded."""
        for name, text in (("graph", recorded.spec), ("python", recorded.python)):
            if text:
                self.fields[name].placeholder = safe(f"as recorded: {_short(text, self._width - 24)}")
        if recorded.spec and not recorded.python:
            self.fields["python"].placeholder = "as recorded, once you trust this file"
        for name in ("context", "config"):
            self.fields[name].placeholder = "as recorded; JSON is laid over it"
        if recorded.spec and self.focused is self.fields["graph"] and not self.fields["graph"].value:
            self.set_focus(self.fields[self._first_field])
        self._ask_for(recorded.withheld)

    def _ask_for(self, values: list[Withheld]) -> None:
        for value in values:
            if value.name not in self.withheld:
                hint = safe(f"{value.name} ({value.what})")
                typed = self._form.withheld.get(value.name, "")
                field = self.withheld[value.name] = Input(typed, hint, password=value.is_secret, compact=True)
                self.query_one("#form").mount(Label("Secret" if value.is_secret else "Object"), field)
        if values:
            names = listing([value.name for value in values])
            note = f"The recording withheld {names}. Type each in its field, or leave it empty to run without it."
            self._subject = [*self._subject, *paragraph("withheld", note, "warning", self._width)]

    def _put(self, name: str, text: str) -> None:
        field = self.fields[name]
        with field.prevent(Input.Changed):
            field.value = _as_json_text(text) if name in ("path", "value") else safe(text)
        # Selected, so that typing replaces it, and backwards, so that its start is in view.
        field.selection = Selection(len(field.value), 0)

    def _show(self, entries: list[Entry]) -> None:
        self.preview.set_items(list(flatten(entries, {})))
        self.show_footer()

    def _idle(self) -> None:
        hint = "Enter loads the graph's code and previews the run. No node runs yet."
        self._show(draft_entries(self._form, self._width) + self._subject + paragraph("idle", hint, "dim", self._width))

    def _refused(self, error: InspectorError) -> None:
        self._at_once, self._is_filled = False, True
        message = str(error)
        if isinstance(error, WrongInterpreter):
            self.set_focus(self.fields["python"])
            if error.environment:
                self._put("python", error.environment)
                message = f"{error.cause} Python now names an environment found nearby, and Enter tries it."
            else:
                message = f"{error.cause} Install what is missing, or name the project's interpreter in Python."
        elif isinstance(error, UntrustedCode):
            self._untrusted = error
            message = "\n".join([error.cause, *error.lines, f"{error.risk} ^y loads it. Or name your own in Graph."])
        elif isinstance(error, ValuesNeeded):
            message = f"The run needs the real value of {listing([value.name for value in error.values])}."
        self._show(
            paragraph("problem", message, "bad", self._width) + draft_entries(self._form, self._width) + self._subject
        )

    def _drop_replay(self) -> None:
        self.jobs.cancel("prepare")
        replay, self._replay = self._replay, None
        if replay:
            threading.Thread(target=replay.close).start()

    @on(Input.Changed)
    def _changed(self) -> None:
        if self._replay:
            self._drop_replay()
            self._idle()
        self.show_footer()

    @on(Input.Submitted)
    def _submitted(self) -> None:
        if self._replay:
            self._launch()
        elif not self._is_filled:
            self._is_awaited = True
        elif not self.jobs.is_running("prepare", "keep"):
            self._prepare()

    def action_trust(self) -> None:
        untrusted, self._untrusted = self._untrusted, None
        if untrusted:
            self.jobs.run("trust", untrusted.accept, lambda _: self._prepare(), failed=self._refused)

    def action_toggle_reducer(self) -> None:
        self._revise(through_reducer=not self._form.through_reducer)

    def action_toggle_reroute(self) -> None:
        self._revise(reroutes=not self._form.reroutes)

    def action_toggle_live(self) -> None:
        self._put("calls", OFFLINE if self._is_live else LIVE)
        self._revise()

    def action_another_edit(self) -> None:
        edits = self._form.edits
        typed = TypedEdit(self.fields["path"].value.strip(), self.fields["value"].value, self._form.through_reducer)
        if typed.path:
            edits, typed = (*edits, typed), TypedEdit("", "", False)
        elif edits:
            edits, typed = edits[:-1], edits[-1]
        self._put("path", typed.path)
        self._put("value", typed.value)
        self._subject = [] if edits else self._subject
        self.set_focus(self.fields["value" if typed.path else "path"])
        self._revise(edits=edits, through_reducer=typed.through_reducer)

    def _revise(self, **changes: Any) -> None:
        self._form = replace(self._form, **changes)
        self._drop_replay()
        self._label_value()
        self._idle()

    def _label_value(self) -> None:
        self.query_one("#value-label", Label).update("Reduce" if self._form.through_reducer else "Set to")

    def _prepare(self) -> None:
        texts = {**self._form.texts, **{name: field.value.strip() for name, field in self.fields.items()}}
        withheld = {**self._form.withheld, **{name: field.value for name, field in self.withheld.items()}}
        form = self._form = replace(self._form, texts=texts, withheld=withheld)
        self._untrusted = None
        width = self._width

        def prepare() -> tuple[PreparedReplay, list[Entry]]:
            replay = self._replay_of(form)
            try:
                entries = preview_entries(replay, width)
                stop_if_cancelled()
            except BaseException:
                replay.close()
                raise
            return replay, entries

        self._show(paragraph("loading", "Loading the graph…", "dim", width))
        self.jobs.run(
            "prepare", prepare, self._prepared, label="loading the graph", failed=self._refused, on_cancel=self._idle
        )

    def _replay_of(self, form: Form) -> PreparedReplay:
        return PreparedReplay(self._step(), request_of(form), self._settings.log.append, folder=self._settings.folder)

    def _remember_code(self) -> None:
        settings, texts = self._settings, self._form.texts
        settings.python = texts["python"] or None
        if texts["graph"] != settings.graph_for(self._form.key.thread_id):
            settings.graph = texts["graph"]

    def _prepared(self, result: tuple[PreparedReplay, list[Entry]]) -> None:
        self._replay, entries = result
        if self._at_once and self._settings.accepted_warnings.issuperset(result[0].warnings):
            self._launch()
            return
        self._at_once = False
        self._show(entries)

    def _launch(self) -> None:
        replay, self._replay = self._replay, None
        assert replay is not None
        settings = self._settings
        settings.unsent = None
        settings.last = self._form
        settings.accepted_warnings.update(replay.warnings)
        self._remember_code()

        def keep() -> Source:
            replay.keep()
            return replay.open()

        self.jobs.run("keep", keep, lambda source: self.app.post_message(Launched(replay, source)))

    def action_editor(self) -> None:
        typed_path, typed = self.fields["path"].value, self.fields["value"].value

        def write() -> Draft:
            if typed.strip():
                return Draft.of_typed(typed)
            return Draft.of_stored(self._step().part(parse_path(typed_path)))

        self.jobs.run("editor", write, self._open_editor, label="reading the value")

    def _open_editor(self, draft: Draft) -> None:
        try:
            edited = draft.edit(self.app)
        except InspectorError as error:
            self._refused(error)
        else:
            self._put("value", edited)
            self._changed()


def _short(path: str, cells: int) -> str:
    return path if len(path) <= cells else f"…{path[-max(cells - 1, 1) :]}"


def _as_json_text(text: str) -> str:
    """JSON in which what a terminal would act on is escaped, so that it is safe to show and still means the same."""
    return "".join(
        character if safe(character) == character else json.dumps(character)[1:-1].replace("\x7f", "\\u007f")
        for character in text
    )
