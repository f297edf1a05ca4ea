"""The answers that LangChain's HumanInTheLoopMiddleware takes."""

import json
from typing import Any, NamedTuple

from inspector.codec.approvals import approvals_in, is_per_call
from inspector.codec.plain import to_plain
from inspector.codec.value import Value
from inspector.support.errors import InspectorError

_KINDS = ("approve", "reject", "respond", "edit")
_WORDS = {"approve": "'approve'", "reject": "'reject', 'reject: why'", "respond": "'respond: text'"}


class Call(NamedTuple):
    name: str
    args: Any
    # Empty if the question does not say.
    allowed: list[str]

    def allows(self, kind: object) -> bool:
        return kind in (self.allowed or _KINDS)


class Approval(NamedTuple):
    calls: list[Call]
    # With `interrupt_mode="per_call"`, the answer is one bare decision.
    is_per_call: bool = False

    def reply(self, answer: Any, may_change: bool = False) -> Any:
        """A word stands for the same decision on every call. If the calls `may_change`, only the form is checked."""
        if isinstance(answer, str) and (decision := _decision_of(answer)):
            answer = self._whole([decision] * len(self.calls))
        decisions = [answer] if self.is_per_call else answer.get("decisions") if isinstance(answer, dict) else None
        if not isinstance(decisions, list) or not all(isinstance(each, dict) for each in decisions):
            fault = "it is not a decision"
        else:
            fault = "" if may_change else self._fault(decisions)
        if fault:
            raise InspectorError(f"The answer does not fit this request for approval: {fault}. {self.how_to_answer}")
        return answer

    @property
    def how_to_answer(self) -> str:
        words = ", ".join(word for kind, word in _WORDS.items() if all(call.allows(kind) for call in self.calls))
        example = self._whole([_example(next(filter(call.allows, _KINDS), "approve"), call) for call in self.calls])
        each = " for all the calls" if len(self.calls) > 1 else ""
        return f"Answer {f'{words}{each}, or ' if words else ''}{json.dumps(example, ensure_ascii=False)}"

    @property
    def how_to_edit(self) -> str | None:
        editable = (call for call in self.calls if call.allows("edit"))
        return next((f"An edit is the decision {json.dumps(_example('edit', call))}" for call in editable), None)

    def _whole(self, decisions: list[dict[str, Any]]) -> dict[str, Any]:
        return decisions[0] if self.is_per_call else {"decisions": decisions}

    def _fault(self, decisions: list[dict[str, Any]]) -> str:
        if len(decisions) != len(self.calls):
            return f"it needs one decision for each call, so {len(self.calls)} and not {len(decisions)}"
        for call, decision in zip(self.calls, decisions, strict=True):
            kind, action = decision.get("type"), decision.get("edited_action")
            if not call.allows(kind):
                return f"'{call.name}' does not allow the type {json.dumps(kind)}"
            is_action = isinstance(action, dict) and {"name", "args"} <= action.keys()
            if (kind == "edit" and not is_action) or (kind == "respond" and "message" not in decision):
                return f"that decision is written {json.dumps(_example(kind, call))}"
        return ""


def approval_of(question: Value) -> Approval | None:
    """None for any other question."""
    calls = [Call(call.name, call.args and to_plain(call.args), allowed) for call, allowed in approvals_in(question)]
    return Approval(calls, is_per_call(question)) if calls else None


def _decision_of(typed: str) -> dict[str, Any] | None:
    word, _, message = (part.strip() for part in typed.partition(":"))
    kind = word.lower()
    if kind not in _WORDS or (kind == "approve" and message):
        return None
    return {"type": kind, "message": message} if message else {"type": kind}


def _example(kind: str, call: Call) -> dict[str, Any]:
    if kind == "edit":
        return {"type": kind, "edited_action": {"name": call.name, "args": {}}}
    return {"type": kind, "message": "text"} if kind == "respond" else {"type": kind}
