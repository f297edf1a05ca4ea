"""A step's part in the story, which decides how the timeline groups it. No value is opened to tell."""

import re
from typing import Literal, TypeAlias

from inspector.codec.channels import CONTROL_WRITES, START
from inspector.history.snapshot import Step

# An `input` starts a turn. A `whole_turn` is all that durability="exit" saves of one. A `minor` step changed nothing,
# or is a middleware's that left the messages alone.
StepKind: TypeAlias = Literal["input", "whole_turn", "minor", "plain"]
TURN_STARTS = ("input", "whole_turn")
# LangChain names a middleware's node after its class and its hook.
_HOOK = re.compile(r"\.(?:before|after)_(?:model|agent)$")


def kind_of(step: Step) -> StepKind:
    outline, parent = step.outline, step.parent
    if outline.source == "input":
        return "input"
    if step.spans_steps:
        return "whole_turn" if START in step.ran else "plain"
    if parent is None or outline.problem or parent.outline.problem or outline.source in ("update", "fork"):
        return "plain"
    if step.changed and ("messages" in step.changed or not step.ran or not all(map(_HOOK.search, step.ran))):
        return "plain"
    has_stopped = any(row.channel in CONTROL_WRITES for task in step.tasks for row in task.rows)
    return "plain" if has_stopped or len(step.tasks) > 1 or parent.outline.tools or START in step.ran else "minor"
