"""What happened in a step or a turn, in words that fit any width."""

import time
from bisect import bisect_left
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from inspector.analysis.diff.values import Change
from inspector.analysis.story.events import Asked, Changed, Event, Raised, Revised, Said, Wrote
from inspector.api.story import Turn
from inspector.codec.approvals import approvals_in
from inspector.codec.content_blocks import blocks_of
from inspector.codec.messages import ToolCall, pair_role, role_of, tool_calls
from inspector.codec.value import Value
from inspector.history.task import readable_error
from inspector.render.previews import block_text, call_parts, preview_parts
from inspector.render.safe import safe
from inspector.render.text import Piece, clipped, width_of
from inspector.support.paths import format_path
from inspector.support.units import count, format_cost, format_count, format_duration, format_size

_ROOM = 200
_MOST_CALLS = 4
_LEAST_FOR_A_CLAUSE = 18
_LEAST_FOR_AN_ASIDE = 12
_LONGEST_TEXT_COMPARED = 200_000
_SHORT_TEXT = 40
_QUESTION_FIELDS = ("question", "message", "prompt", "description")
_GAP = "  "
_ARROW = (" → ", "dim")
_LONGEST_KEPT_BEFORE = 8


class Clause(NamedTuple):
    pieces: list[Piece]
    width: int
    # Shown only in the room that the others leave.
    is_aside: bool
    # Whether it is a tool's call or its result.
    is_of_a_tool: bool
    # Said more briefly, for when the clauses do not all fit.
    terse: list[Piece] | None


def clause(
    *pieces: Piece, is_aside: bool = False, is_of_a_tool: bool = False, terse: list[Piece] | None = None
) -> Clause:
    shown = [(safe(text), "dim" if is_aside else role) for text, role in pieces if text]
    return Clause(shown, width_of("".join([text for text, _ in shown])), is_aside, is_of_a_tool, terse)


def told(events: list[Event], names_tools: bool = False, skips_user: bool = False) -> list[Clause]:
    """`names_tools` is for a row whose own name does not say which tool answered."""
    clauses: list[Clause] = []
    is_aside = False
    for event in events:
        if isinstance(event, Said):
            clauses += _said(event.messages, names_tools, skips_user)
            is_aside = True
        elif isinstance(event, Asked):
            clauses += _asked(event)
        elif isinstance(event, Raised):
            error = _one_line(readable_error(event.error)[: 2 * _ROOM])
            clauses.append(clause(("failed earlier: " * event.is_past, "warning"), (error, "bad")))
        elif isinstance(event, Revised):
            counts = (("removed", event.removed), ("edited", event.edited))
            words = ", ".join(f"{verb} {count(number, 'message')}" for verb, number in counts if number)
            clauses.append(clause((words, "warning")))
        elif isinstance(event, Changed):
            clauses += (
                clause(*pieces, is_aside=is_aside or _starts_empty(event), terse=_only_the_new(pieces))
                for pieces in _changes(event)
            )
        elif isinstance(event, Wrote):
            name = ("→ ", "dim") if event.channel is None else (event.channel and f"{event.channel[:60]}: ", "key")
            clauses.append(clause(name, *preview_parts(event.value), is_aside=is_aside))
        else:
            clauses.append(clause((f"also {', '.join(event.channels[:20])}"[:_ROOM], ""), is_aside=True))
    return clauses


def fitted(clauses: list[Clause], width: int) -> list[Piece]:
    """Exactly `width` cells. The clauses share them evenly, and a short one leaves its share to the rest."""
    main = [each for each in clauses if not each.is_aside]
    if full_width(main) > width:
        main = [each if each.terse is None else clause(*each.terse) for each in main]
    kept = len(main)
    while kept > 1 and sum(min(each.width, _LEAST_FOR_A_CLAUSE) + len(_GAP) for each in main[:kept]) > width + 2:
        kept -= 1
    more = f" (+{len(main) - kept})" * (kept < len(main))
    room, shares = width - len(more) - len(_GAP) * max(kept - 1, 0), {}
    for done, place in enumerate(sorted(range(kept), key=lambda place: main[place].width)):
        shares[place] = min(main[place].width, max(room, 0) // (kept - done))
        room -= shares[place]
    pieces: list[Piece] = []
    for place, each in enumerate(main[:kept]):
        pieces += [(_GAP, "")] * bool(place)
        pieces += each.pieces if shares[place] == each.width else clipped(each.pieces, shares[place])
    for each in clauses if not more else ():
        gap = _GAP * bool(pieces)
        if each.is_aside and room - len(gap) >= min(each.width, _LEAST_FOR_AN_ASIDE):
            share = min(each.width, room - len(gap))
            pieces += [(gap, ""), *clipped(each.pieces, share)]
            room -= share + len(gap)
    return [*pieces, (more + " " * room, "dim")] if room >= 0 else clipped(pieces, width)


def in_full(clauses: list[Clause]) -> list[Piece]:
    return fitted(clauses, full_width(clauses))


def full_width(clauses: list[Clause]) -> int:
    return max(sum(each.width + len(_GAP) for each in clauses) - len(_GAP), 0)


def clock(moment: float | None, is_short: bool = False) -> str:
    """In this machine's zone, with the day unless that is today."""
    try:
        then, now = datetime.fromtimestamp(moment or 0), datetime.fromtimestamp(time.time())
    except (ValueError, OverflowError, OSError):
        return ""
    if moment is None:
        return ""
    if then.date() == now.date():
        return f"{then:%H:%M}" if is_short else f"{then:%H:%M:%S}"
    if is_short:
        return f"{then:%b} {then.day}" if then.year == now.year else f"{then:%Y-%m-%d}"
    return f"{then:%b} {then.day} {then:%H:%M}" if then.year == now.year else f"{then:%Y-%m-%d %H:%M}"


def turn_totals(turn: Turn) -> list[str]:
    """In full, and then ever more briefly."""
    seconds = None if turn.seconds is None else format_duration(turn.seconds)
    tokens = format_count(total) if (total := turn.input_tokens + turn.output_tokens) else None
    cost = None if turn.cost is None else f"≈{format_cost(turn.cost)}"
    return [
        " · ".join(filter(None, (seconds, tokens and f"{tokens} tokens", cost))),
        " ".join(filter(None, (seconds, tokens and f"{tokens} tok", cost))),
        " ".join(filter(None, (seconds, cost or (tokens and f"{tokens} tok")))),
        cost or seconds or "",
    ]


def speaker(events: list[Event]) -> str | None:
    """The role of the last message."""
    said = next((event for event in events if isinstance(event, Said)), None)
    return _role(said.messages[-1]) if said else None


def _role(message: Value) -> str | None:
    return None if message.is_text else role_of(message) or pair_role(message)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _said(messages: list[Value], names_tools: bool, skips_user: bool) -> Iterator[Clause]:
    """Tool results side by side. Of any other run of messages, the last, and the tools that were called on the way."""
    if len(messages) > 1 and all(_role(message) == "tool" for message in messages):
        failed_first = sorted(messages, key=lambda message: message.text_field("status") != "error")
        yield from (each for message in failed_first[:_MOST_CALLS] for each in _message(message, names_tools))
        if len(messages) > _MOST_CALLS:
            yield clause((f"and {count(len(messages) - _MOST_CALLS, 'more result')}", "dim"))
        return
    earlier = [] if skips_user else messages[:-1]
    called = [call.name[:60] for message in earlier if _role(message) == "ai" for call in tool_calls(message)]
    yield from _message(messages[-1], names_tools, skips_user)
    if names := list(dict.fromkeys(called)):
        yield clause(
            (f"(after {', '.join(names[:_MOST_CALLS])}{', …' * (len(names) > _MOST_CALLS)})", ""), is_aside=True
        )
    elif len(messages) > 1:
        yield clause((f"(+{count(len(messages) - 1, 'message')})", ""), is_aside=True)


def _message(message: Value, names_tools: bool, skips_user: bool = False) -> Iterator[Clause]:
    role = _role(message)
    if role is None:
        yield clause(*preview_parts(message))
        return
    calls = tool_calls(message) if role == "ai" else []
    words, style = _words(message, calls)
    if role == "tool":
        is_failed = message.text_field("status") == "error"
        name = (message.text_field("name") or "")[:60] if names_tools else ""
        mark = ("✗ ", "bad") if is_failed else ("← ", "dim")
        yield clause(
            (name and f"{name} ", "key"), mark, (words or "(empty)", "bad" if is_failed else ""), is_of_a_tool=True
        )
    elif role == "ai":
        for number, call in enumerate(calls[:_MOST_CALLS]):
            pieces = [("→ " * (not number), "dim"), *call_parts(call, _ROOM // 2, "key")]
            yield clause(*pieces, is_of_a_tool=True, terse=without_names(pieces))
        if len(calls) > _MOST_CALLS:
            yield clause((f"and {count(len(calls) - _MOST_CALLS, 'more call')}", "dim"))
        if words or not calls:
            yield clause((words or "(an empty reply)", style if words else "warning"), is_aside=bool(calls))
    else:
        name = "" if role == "human" and skips_user else f"{'user' if role == 'human' else role[:20]}: "
        yield clause((name, "dim"), (words, "strong" if role == "human" else ""))


def without_names(call: list[Piece]) -> list[Piece]:
    """`refund("A1")`"""
    return [piece for piece in call if not (piece[1] == "dim" and piece[0].endswith("="))]


def _words(message: Value, calls: list[ToolCall]) -> Piece:
    """The calls that are among a message's blocks are added to `calls`."""
    content = message.fields.get("content")
    if content and (text := content.text_start(_ROOM + 1)):
        return _cut(text), ""
    found = []
    for block in blocks_of(message):
        if block.kind == "call":
            calls.append(block.call)
        elif block.kind != "result" or _role(message) != "ai":
            found.append(block)
    telling = [block for block in found if block.kind == "refusal"] or [b for b in found if b.kind != "reasoning"]
    texts = [block_text(block, _ROOM + 1) for block in (telling or found)[:5]]
    return _cut(" ".join(text for text, _ in texts)), texts[0][1] if texts else ""


def _cut(text: str) -> str:
    return _one_line(text[:_ROOM]) + "…" * (len(text) > _ROOM)


def _asked(event: Asked) -> Iterator[Clause]:
    question, answer = event.question, event.answer
    if approvals := approvals_in(question):
        pieces: list[Piece] = [("approve? ", "warning")]
        for number, approval in enumerate(approvals[:_MOST_CALLS]):
            pieces += [(", " * bool(number), ""), *call_parts(approval.call, _ROOM // 2, "key")]
        names = ", ".join(dict.fromkeys(approval.call.name[:60] for approval in approvals[:_MOST_CALLS]))
        yield clause(*pieces, terse=[(names, "key"), ("?", "warning")] if answer else without_names(pieces))
    else:
        texts = (question, *(() if question.is_text else map(question.fields.get, _QUESTION_FIELDS)))
        words = next(filter(None, (each and each.text_start(_ROOM + 1) for each in texts)), None)
        yield clause(("asks ", "warning"), *([(_cut(words), "")] if words else preview_parts(question)))
    if answer:
        listed = answer.fields.get("decisions") if approvals and not answer.is_text else None
        decisions = [
            each.text_field("type") for each in (listed.items[:20] if listed else [answer] if approvals else [])
        ]
        said = [(", ".join(filter(None, decisions))[:_ROOM], "good")] if any(decisions) else preview_parts(answer)
        yield clause(("answered ", "dim"), *said, terse=said)


def _only_the_new(change: list[Piece]) -> list[Piece] | None:
    """`score → 0.9`, where what it was would leave no room for what it is."""
    arrow = change.index(_ARROW) if _ARROW in change else 0
    is_long = sum(len(text) for text, _ in change[1:arrow]) > _LONGEST_KEPT_BEFORE
    return [change[0], ("→ ", "dim"), *change[arrow + 1 :]] if is_long else None


def _starts_empty(event: Changed) -> bool:
    """As a channel with a reducer does, whether or not it was written."""
    change = event.changes[0]
    is_new = change.op == "added" and len(change.path) == 1
    return is_new and change.after is not None and change.after.size <= 2 and change.after.primitive is None


def _changes(event: Changed) -> Iterator[list[Piece]]:
    """Items that join one list make one clause."""
    first = event.changes[0]
    if first.op == "added" and all(
        each.op == "added" and isinstance(each.path[-1], int) and each.path[:-1] == first.path[:-1]
        for each in event.changes
    ):
        pieces: list[Piece] = [(format_path(first.path[:-1])[:_ROOM], "key"), (" + ", "good")]
        for number, change in enumerate(event.changes):
            pieces += [(", " * bool(number), ""), *(preview_parts(change.after) if change.after else ())]
        yield [*pieces, (", …" * event.has_more, "")]
        return
    for change in event.changes:
        more = " …" * (event.has_more and change is event.changes[-1])
        yield [(format_path(change.path)[:_ROOM] + " ", "key"), *_change(change), (more, "dim")]


def _change(change: Change) -> list[Piece]:
    before, after = change.before, change.after
    if after is None or change.op == "moved":
        return [(change.op, "warning")]
    if before is None:
        return [("= ", "dim"), *preview_parts(after)]
    if before.is_text and after.is_text and before.size + after.size > 2 * _SHORT_TEXT:
        return _new_text(before, after)
    return [*preview_parts(before, _SHORT_TEXT), _ARROW, *preview_parts(after)]


def _new_text(before: Value, after: Value) -> list[Piece]:
    """From the word at which it first differs."""
    old, new = (value.text_start(_LONGEST_TEXT_COMPARED) or "" for value in (before, after))
    same = bisect_left(range(min(len(old), len(new))), True, key=lambda end: old[: end + 1] != new[: end + 1])
    if same in (_LONGEST_TEXT_COMPARED, len(new)) and new:
        return [(f"{format_size(before.size)} → {format_size(after.size)}", "")]
    start = max(new.rfind(" ", 0, same), new.rfind("\n", 0, same), same - 2 * _SHORT_TEXT) + 1 if same > 12 else 0
    rest = new[start : start + _ROOM + 1]
    return [("→ ", "dim"), ('"' + "…" * bool(start) + _cut(rest) + '"' * (len(rest) <= _ROOM), "")]
