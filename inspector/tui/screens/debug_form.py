"""The replay form, for when `d` lacks something: the graph's name, trust in it, its Python or a secret."""

from collections.abc import Callable

from inspector.api.debug import ChosenNode, PreparedDebug
from inspector.api.replay import PreparedReplay
from inspector.support.errors import InspectorError
from inspector.tui.form_opening import Opening
from inspector.tui.replay_settings import Form, ReplaySettings
from inspector.tui.screens.replay_form import ReplayForm

# A new input, or an early stop, would keep the node from running.
_UNUSED = ("input", "stop")


class DebugForm(ReplayForm):
    def __init__(
        self,
        settings: ReplaySettings,
        form: Form,
        node: ChosenNode,
        refusal: InspectorError | None,
        prepare: Callable[[Form], PreparedDebug],
        launch: Callable[[Form, PreparedDebug], None],
    ) -> None:
        super().__init__(settings, form, "graph")
        self._node, self._refusal, self._prepare_debug, self._launch_debug = node, refusal, prepare, launch

    def on_mount(self) -> None:
        for name in _UNUSED:
            self.fields[name].display = self.query_one(f"#{name}-label").display = False

    def _opening(self, width: int) -> tuple[str, Opening]:
        node = self._node
        return f"Debug · {node.thread.id} · {node.label}, which {node.story}", super()._opening(width)[1]

    def _fill(self, opened: tuple[str, Opening]) -> None:
        super()._fill(opened)
        if self._refusal and not self.jobs.is_running("prepare"):
            self._refused(self._refusal)

    def _replay_of(self, form: Form) -> PreparedReplay:
        return self._prepare_debug(form)

    def _launch(self) -> None:
        debug, self._replay = self._replay, None
        assert isinstance(debug, PreparedDebug)
        self._remember_code()
        self.leave()
        self._launch_debug(self._form, debug)
