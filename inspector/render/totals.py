"""Totals as a table with bars."""

from collections.abc import Iterator
from typing import Any

from rich.text import Text

from inspector.api.totals import Totals
from inspector.history.metadata import spelled
from inspector.render.channels import bar
from inspector.render.text import fit, fit_both_ends, line, width_of
from inspector.support.units import count, format_cost, format_duration

_RUNS = {"run": "runs", "task": "runs", "model": "calls", "tool": "calls"}
_MEANINGS = {
    "run": "A run is one call of the graph, with a new input or to resume it.",
    "task": "A subgraph's time includes its nodes', and its tokens do not.",
    "model": "",
    "tool": "A tool's tokens are those of the models that ran inside it.",
}
_TIMES = ("median_seconds", "p95_seconds")
_LONGEST_KEY, _SHORTEST_KEY, _WIDEST_BAR, _NARROWEST_BAR = 48, 8, 20, 6


def totals_lines(totals: Totals, width: int, most: int | None = None) -> Iterator[Text]:
    rows, keys = totals.rows[:most], totals.keys
    headings = [_RUNS[totals.kind], "failed", "tokens in", "out", "≈ cost", "median", "p95"]
    figures = [_figures(row) for row in rows]
    footer = [_figures(_sum(totals.rows))] if len(totals.rows) > 1 else []
    widths = [max(map(len, column)) for column in zip(headings, *figures, *footer, strict=True)]
    names = [[line(_name(key, row[key])) for key in keys] for row in rows]
    key_widths = [
        min(max(5, len(key), *(width_of(each[place].plain) for each in names)), _LONGEST_KEY)
        for place, key in enumerate(keys)
    ]
    room = width - sum(widths) - 2 * len(widths) - 2 * len(keys)
    while sum(key_widths) > room - _NARROWEST_BAR and max(key_widths, default=0) > _SHORTEST_KEY:
        key_widths[key_widths.index(max(key_widths))] -= 1
    bar_width = min(max(room - sum(key_widths), _NARROWEST_BAR), _WIDEST_BAR)
    measure, title = _measure(totals)
    largest = max(row[measure] for row in rows) or 1

    def laid_out(labels: list[Text], cells: list[str], end: Text, role: str = "") -> Text:
        start = [line(fit_both_ends(label, cell), "  ") for label, cell in zip(labels, key_widths, strict=True)]
        roles = [role or ("bad" if place == 1 and text != "0" else "") for place, text in enumerate(cells)]
        middle = [line(fit((text, r), w, right=True), "  ") for text, r, w in zip(cells, roles, widths, strict=True)]
        return line(*start, *middle, end if footer else "")

    yield laid_out([line((key, "dim")) for key in keys], headings, line((title, "dim")), "dim")
    for row, labels, cells in zip(rows, names, figures, strict=True):
        yield laid_out(labels, cells, line((bar(row[measure] / largest, bar_width).rstrip(), "bar")))
    if hidden := len(totals.rows) - len(rows):
        yield line((f"… and {hidden:,} more, which --json or a pipe lists", "dim"))
    for cells in footer:
        yield laid_out(
            [line(("" if place else "total", "strong")) for place in range(len(keys))], cells, line(), "strong"
        )


def totals_notes(totals: Totals) -> list[str]:
    rows = totals.rows
    notes = [f"Of {count(totals.threads, 'thread')}. {_MEANINGS[totals.kind]}".strip()]
    if any(str(row.get("node")).endswith("?") for row in rows):
        notes[0] += ' ? is a node that the file does not name, as under durability="exit".'
    if "day" in totals.keys:
        notes[0] += f" Days are in {totals.zone}."
    if any(row["cost"] != 0 for row in rows):
        is_partial = any(row["cost"] is None for row in rows) and any(row["known_cost"] for row in rows)
        partly = " + leaves out calls of unknown cost." * is_partial
        notes.append(f"Cost is an estimate, in US dollars, from list prices or your own.{partly}")
    times = "Times are measured." if totals.is_measured else ""
    if not times and totals.kind != "run":
        times = "A time is that of the whole step, since LangGraph stores no other."
    if untimed := sum(row["runs"] - row["timed_runs"] for row in rows):
        times += f" Times leave out {untimed:,} that paused, failed, were resumed or were not saved step by step."
    return [*notes, *totals.unknown_costs, *filter(None, [times.strip()])]


def _measure(totals: Totals) -> tuple[str, str]:
    """What the bars show: the first of these that every row has."""
    rows = totals.rows
    if totals.kind != "tool" and not any(row["unpriced_calls"] for row in rows) and any(row["cost"] for row in rows):
        return "known_cost", "cost"
    if totals.kind != "tool" and any(row["input_tokens"] for row in rows):
        return "input_tokens", "tokens"
    return "runs", _RUNS[totals.kind]


def _name(key: str, value: Any) -> tuple[str, str]:
    return (f"(no {key})", "dim") if value is None else (spelled(value)[:200], "node" if key == "node" else "")


def _figures(row: dict[str, Any]) -> list[str]:
    known = row["known_cost"]
    cost = format_cost(known) if row["cost"] is not None else f"{format_cost(known)}+" if known else "?"
    has_calls = row["input_tokens"] or row["output_tokens"] or row["cost"] != 0
    tokens = [f"{row['input_tokens']:,}", f"{row['output_tokens']:,}", cost] if has_calls else ["-"] * 3
    shown = ("" if name not in row else "-" if row[name] is None else format_duration(row[name]) for name in _TIMES)
    return [f"{row['runs']:,}", f"{row['failures']:,}", *tokens, *shown]


def _sum(rows: list[dict[str, Any]]) -> dict[str, Any]:
    names = ("runs", "failures", "input_tokens", "output_tokens", "known_cost")
    total = {name: sum(row[name] for row in rows) for name in names}
    return total | {"cost": None if any(row["cost"] is None for row in rows) else total["known_cost"]}
