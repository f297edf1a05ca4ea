"""A test's Python. Whatever came from the database or the command line goes in through `literal` alone."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from inspector.replay.regression.verdict import Arguments
from inspector.replay.rerun.divergence import printable

_WIDTH = 88
_LONGEST_ROUTE = 30
_HEAD = '''"""{about}

Written by `lgi test`. Models and tools are answered from the fixture beside this
file, so it needs no API key. Any other I/O in a node's own code still happens.
"""

from pathlib import Path

from inspector import assert_replays


def {name}():
'''
_SAME = "A run that happened, and has to go the same way again."
_FIXED = "A run that failed. This fails too, until the bug is fixed."
_COMMENTS = {
    "root": "the project, from this file's folder",
    "fixed": "it has to get past the failure",
    "strict": "and the node that failed has to finish",
    "live": "the tools that really run",
    "python": "if it exists",
}


def source_of(stem: str, given: Arguments, route: Sequence[str], facts: Mapping[str, Any], offers_live: bool) -> str:
    """`facts` are some fields of the last state."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", stem).strip("_").removeprefix("test_").removesuffix("_test")
    lines = [] if given.fixed else ["# Fails with a diff at the first request, route or state that is not as it was."]
    lines += [
        "assert_replays(" if given.fixed else "run = assert_replays(",
        '    Path(__file__).with_suffix(".sqlite"),',
    ]
    for field, value in given._asdict().items():
        is_usual = field != "graph" and value in (Arguments._field_defaults[field], [], {}) and field != "step"
        if (field == "live" and offers_live) or not (is_usual or value is None):
            first, *rest = _wrapped(f"{field}=", value, ",", _WIDTH - 8)
            comment = f"  # {_COMMENTS[field]}" if field in _COMMENTS else ""
            lines += (f"    {line}" for line in (first + comment, *rest))
    lines.append(")")
    if not given.fixed:
        is_short = len(route) <= _LONGEST_ROUTE
        lines += _wrapped("assert run.route == ", route, "", _WIDTH - 4) if is_short else ()
        lines += [] if is_short else [f"assert len(run.route) == {len(route)}"]
        for field, value in facts.items():
            verb = "is" if value is None or isinstance(value, bool) else "=="
            lines.append(f"assert run.state[{literal(field)}] {verb} {literal(value)}")
    head = _HEAD.format(about=_FIXED if given.fixed else _SAME, name=f"test_{name or 'run'}")
    return head + "".join(f"    {line}\n" for line in lines)


def literal(value: Any) -> str:
    if isinstance(value, str):
        return printable(json.dumps(value, ensure_ascii=False))  # whose escapes are all Python's too
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{literal(key)}: {literal(part)}" for key, part in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    assert value is None or type(value) in (bool, int, float)
    return repr(value)


def _wrapped(before: str, value: Any, after: str, width: int) -> Iterator[str]:
    """One item a line, if they do not fit on one."""
    whole = f"{before}{literal(value)}{after}"
    if len(whole) <= width or not isinstance(value, Mapping | list | tuple):
        yield whole
        return
    is_a_map = isinstance(value, Mapping)
    pairs = (
        [(f"{literal(k)}: ", v) for k, v in value.items()] if isinstance(value, Mapping) else [("", v) for v in value]
    )
    yield before + ("{" if is_a_map else "[")
    yield from (f"    {line}" for key, part in pairs for line in _wrapped(key, part, ",", width - 4))
    yield ("}" if is_a_map else "]") + after
