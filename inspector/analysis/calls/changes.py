"""What changed from one prompt to the next."""

from inspector.analysis.calls.call import Prompt
from inspector.analysis.diff.values import Change, diff_fields
from inspector.codec.value import Built, Fields, Items, Value


def prompt_changes(before: Prompt, after: Prompt) -> list[Change]:
    """Paths start with `messages`, `tools` or `parameters`. A tool is known by its name."""
    shared = {message.digest for message in before.messages} & {message.digest for message in after.messages}
    return list(diff_fields(_parts(before, shared), _parts(after, shared)))


def tools_by_name(prompt: Prompt) -> dict[str, Value]:
    named: dict[str, Value] = {}
    for place, tool in enumerate(prompt.tools.items if prompt.tools else ()):
        # OpenAI nests the name, and a provider's own tool may have only a type.
        name = tool.fields.get("function", tool).text_field("name") or tool.text_field("type") or "tool"
        named[f"{name} ({place + 1})" if name in named else name] = tool
    return named


def _parts(prompt: Prompt, shared: set[bytes]) -> dict[str, Value]:
    return {
        "messages": Built(Items([each if each.digest in shared else _without_id(each) for each in prompt.messages])),
        "tools": Built(Fields(tools_by_name(prompt))),
        "parameters": prompt.parameters or Built(Fields({})),
    }


def _without_id(message: Value) -> Value:
    """The model does not see it, and a system prompt gets a new one for each call."""
    if message.is_text or "id" not in message.fields:
        return message
    fields = {name: field for name, field in message.fields.items() if name != "id"}
    return Built(Fields(fields, message.shape.type_name), message.size)
