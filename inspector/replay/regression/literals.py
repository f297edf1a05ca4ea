"""The values that a test spells out."""

from collections.abc import Sequence
from typing import Any

from inspector.analysis.secrets.detection import MASK, masked
from inspector.codec.value import Scalar
from inspector.export.machine_paths import PathSwap
from inspector.history.thread import Thread
from inspector.inprocess.credentials import could_be_one, credential_name
from inspector.inprocess.recording.format import NOT_RECORDED
from inspector.inprocess.replay.offline.likeness import may_be_made_up
from inspector.replay.rerun.code import STAND_IN
from inspector.support.keys import Key
from inspector.support.paths import Path, parse_path

_MOST_FACTS = 5
_LONGEST_FACT = 48


def facts_of(thread: Thread, end: Key, start: Key, ignored: Sequence[str]) -> dict[str, Any]:
    """A few short fields that the nodes wrote, for the reader. The fixture has them all."""
    ran = (key for key in thread.newest_first(end.ns) if start.checkpoint_id <= key.checkpoint_id < end.checkpoint_id)
    tasks = (task for key in ran for task in thread.snapshot(key).scheduled if task.name != "__start__")
    written = {row.channel for task in tasks for row in task.updates}
    written -= {str(part) for each in ignored for part in parse_path(each)[:1]}
    # What the last tasks or a Command left there is not compared.
    pending = {row.channel for task in thread.snapshot(end).tasks if task.kind == "input" for row in task.rows}
    state, facts = thread.state(end), {}
    for name in sorted(written - pending - state.inferred.keys() if "*" not in ignored else ()):
        shape = state.values[name].shape if name in state.values else None
        if isinstance(shape, Scalar) and not name.startswith("__") and _is_steady(shape.value):
            facts[name] = shape.value
    return dict(list(facts.items())[:_MOST_FACTS])


def _is_steady(value: object) -> bool:
    text = str(value)
    if len(text) > _LONGEST_FACT or text in ("nan", "inf", "-inf") or may_be_made_up(text):
        return False
    return not any(mark in text for mark in (MASK, NOT_RECORDED, "/", "\\"))


def without_secrets(given: dict[str, Any], swap: PathSwap) -> tuple[dict[str, Any], list[Path]]:
    """Of what was typed, and the paths at which one stood."""
    hidden: list[Path] = []

    def cleaned(value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(part, (*path, key)) for key, part in value.items()}
        if isinstance(value, list | tuple):
            return [cleaned(part, (*path, index)) for index, part in enumerate(value)]
        if not isinstance(value, str):
            return value
        name = credential_name(path)
        text = STAND_IN if name and could_be_one(name.lower(), value) else masked(value).replace(MASK, STAND_IN)
        hidden.extend([path] if text != value else [])
        return swap.text(text)

    return cleaned(given, ()), hidden
