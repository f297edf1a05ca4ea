"""A model call's tools and parameters, as they are stored: with schemas for classes, and no credential."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .masking import Masker, Plain

_TOOL_PARAMETERS = ("tools", "functions")
# A schema's `password` is the name of an argument. Only beside it may a provider's own tool hold a credential.
_SCHEMAS = ("function", "parameters", "input_schema", "description", "function_declarations")
_FORMATS = ("response_format", "output_format", "output_config", "response_schema", "response_json_schema")


def tools_and_parameters(given: Mapping[str, Any], masker: Masker) -> tuple[list[Any], dict[str, Any]]:
    """`given` is LangChain's invocation parameters."""
    offered = (given.get(key) for key in _TOOL_PARAMETERS)
    tools = [_tool(tool, masker) for each in offered if isinstance(each, (list, tuple)) for tool in each]
    rest = {key: value for key, value in given.items() if key not in _TOOL_PARAMETERS}
    formats = {key: _schema(rest.pop(key)) for key in _FORMATS if key in rest}
    return tools, {**Plain(masker).of(rest, ()), **formats}


def _tool(tool: Any, masker: Masker) -> Any:
    if isinstance(tool, dict):
        plain = Plain(masker).of({key: tool[key] for key in tool if key not in _SCHEMAS}, ())
        return {key: plain.get(key, value) for key, value in tool.items()}
    from langchain_core.utils.function_calling import convert_to_openai_tool

    try:  # a model that binds its tools as they are
        return convert_to_openai_tool(tool)
    except Exception:
        return tool


def _schema(wanted: Any) -> Any:
    """A pydantic class as the JSON schema that is sent for it."""
    try:
        return wanted.model_json_schema() if isinstance(wanted, type) else wanted  # type: ignore[attr-defined]
    except Exception:
        return wanted
