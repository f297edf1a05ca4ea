"""Their columns and types."""

from datetime import UTC, datetime

from inspector.support.times import parse_time


def _columns(text: str) -> dict[str, str]:
    """A column with no type is text."""
    pairs = (column.strip().partition(" ") for column in text.split(","))
    return {name: kind or "VARCHAR" for name, _, kind in pairs}


_PLACE = "thread_id, ns, checkpoint_id, step BIGINT"
_TOKENS = "input_tokens BIGINT, output_tokens BIGINT"
SCHEMA = {
    "threads": _columns(
        "thread_id, status, next VARCHAR[], checkpoints BIGINT, created_at TIMESTAMP, updated_at TIMESTAMP, graph,"
        " error, metadata JSON"
    ),
    "steps": _columns(
        f"{_PLACE}, parent_id, source, created_at TIMESTAMP, seconds DOUBLE, ran VARCHAR[], next VARCHAR[],"
        " changed VARCHAR[], bytes BIGINT, is_current BOOLEAN, metadata JSON, problem"
    ),
    "tasks": _columns(
        f"{_PLACE}, task_id, node, tool, outcome, error, started_at TIMESTAMP, seconds DOUBLE, attempts BIGINT"
    ),
    "messages": _columns(
        f"{_PLACE}, position BIGINT, channel, node, created_at TIMESTAMP, message_id, role, name, content,"
        f" tool_calls JSON, tool_call_id, status, model, {_TOKENS}, is_current BOOLEAN, message JSON"
    ),
    "calls": _columns(
        f"{_PLACE}, task_id, node, kind, name, tool_call_id, outcome, error, started_at TIMESTAMP, seconds DOUBLE,"
        f" recorded BOOLEAN, {_TOKENS}, cache_read_tokens BIGINT, cache_write_tokens BIGINT, cost DOUBLE,"
        " request JSON, response JSON"
    ),
    "findings": _columns(f"{_PLACE}, rule, severity, path, message, fix, inferred BOOLEAN, command"),
}


def timestamp(time: float | str | None) -> str | None:
    """In UTC. None for what is no time, so that a damaged one costs only itself."""
    seconds = parse_time(time) if isinstance(time, str) else time
    try:
        return None if seconds is None else datetime.fromtimestamp(seconds, UTC).replace(tzinfo=None).isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def bigint(number: int | None) -> int | None:
    return number if number is not None and -(2**63) <= number < 2**63 else None
