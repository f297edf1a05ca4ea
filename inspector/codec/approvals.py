"""The question that LangChain's HumanInTheLoopMiddleware asks: tool calls that each wait for a decision."""

from typing import NamedTuple

from inspector.codec.messages import ToolCall
from inspector.codec.value import Value


class Approval(NamedTuple):
    call: ToolCall
    # Such as `approve`, `edit` and `reject`. Empty if the question does not say.
    decisions: list[str]


def is_per_call(question: Value) -> bool:
    """With `interrupt_mode="per_call"` a question is one call, and its answer one bare decision."""
    return question.text_field("type") == "tool_approval" and {"name", "args", "tool_call_id"} <= question.fields.keys()


def approvals_in(question: Value) -> list[Approval]:
    """In the order that the answer's `decisions` must have. Empty for any other question."""
    if is_per_call(question):
        return [Approval(ToolCall(question.text_field("name") or "?", question.fields["args"], None, question, ()), [])]
    allowed: dict[str | None, list[str]] = {}
    for config in _listed(question, "review_configs", "reviewConfigs"):
        decisions = (decision.text for decision in _listed(config, "allowed_decisions", "allowedDecisions"))
        allowed[config.text_field("action_name") or config.text_field("actionName")] = list(filter(None, decisions))
    approvals = []
    for request in _listed(question, "action_requests", "actionRequests"):
        name = request.text_field("name")
        if name is None:
            return []
        args = request.fields.get("args") or request.fields.get("arguments")
        approvals.append(Approval(ToolCall(name, args, None, request, ()), allowed.get(name, [])))
    return approvals


def _listed(value: Value, python_name: str, js_name: str) -> list[Value]:
    field = None if value.is_text else value.fields.get(python_name) or value.fields.get(js_name)
    return field.items if field else []
