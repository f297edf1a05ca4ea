"""A thread as one page that needs nothing else. It has no script, and its policy allows none."""

from collections import deque
from collections.abc import Iterable, Iterator
from html import escape
from itertools import count as count_up
from pathlib import Path

from rich.text import Text

from inspector.analysis.finding import Finding
from inspector.analysis.size.parts import Series, scan_series
from inspector.api.diff import DiffView
from inspector.api.export import Report
from inspector.api.exported_calls import ExportedCall, Repeat, exported_calls, tracebacks
from inspector.api.flowchart import graph_view
from inspector.api.stats import stats
from inspector.api.store_calls import store_calls_of
from inspector.api.story import Story
from inspector.api.views import StepView, ThreadView
from inspector.codec.channels import is_bookkeeping
from inspector.codec.messages import role_of
from inspector.codec.value import Value
from inspector.history.namespaces import without_ids
from inspector.history.subagents import graph_name
from inspector.history.thread import Thread
from inspector.render.calls import call_mark, call_name, call_outcome, call_time, call_tokens
from inspector.render.details import diff_entries, state_entries, stops, unreadable
from inspector.render.documents import document
from inspector.render.entries import CUT_NOTICE, Entry
from inspector.render.findings import finding_title
from inspector.render.graph import graph_lines, graph_title
from inspector.render.markup import html
from inspector.render.page_timeline import timeline
from inspector.render.previews import preview
from inspector.render.stats import stats_entries
from inspector.render.store_calls import store_section
from inspector.render.text import line, split_lines
from inspector.render.threads import STATUS_MARKS
from inspector.render.transcript import message_in_full, transcript_entries
from inspector.support.errors import InspectorError
from inspector.support.keys import Key
from inspector.support.pacing import Progress
from inspector.support.times import iso_time, local_time
from inspector.support.units import count, format_size

_WIDTH = 110
_MOST_CHILDREN = 2000
_MOST_DEPTH = 5
_MOST_CHARACTERS = 20_000
_MOST_SERIES = 6
_MOST_NODES_OPEN = 30
_CHART = (860, 200, 70)  # width, height, and the margin for labels
_NOTHING_FOUND = (
    "<p>Nothing wrong was found in this thread's rows. Steps that they do not hold were not checked, nor whether the "
    "answers were right.</p>\n"
)
_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def page(report: Report) -> Iterator[bytes]:
    return map(str.encode, _page(*report))


def _page(view: ThreadView, findings: list[Finding], is_redacted: bool, progress: Progress) -> Iterator[str]:
    thread = view.history
    head = thread.snapshot(thread.head())
    anchors = {key: f"s{number}" for number, key in enumerate(thread.oldest_first())}
    status = line(STATUS_MARKS[view.status], f" {view.status}", " (inferred)" if head.status_inferred else "")
    last_at = iso_time(head.outline.time)
    note = " · redacted; sizes are those of the masked values" if is_redacted else ""
    yield (
        f'<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        f'<meta name="viewport" content="width=device-width, initial-scale=1"><title>{html(thread.id)} · lgi</title>'
        f"<style>{Path(__file__).with_name('page.css').read_text(encoding='utf-8')}</style>\n<h1>{html(thread.id)}</h1>"
        f"<p>{html(status)} · {count(len(anchors), 'step')} "
        f"· last at {html(local_time(last_at) if last_at else '?')}{note}</p>\n"
    )
    yield "<h2>Findings</h2>\n" + ("" if findings else _NOTHING_FOUND)
    for finding in findings:
        link = f' <a href="#{anchors[finding.key]}">go to the step</a>' if finding.key in anchors else ""
        yield (
            f'<div class="finding"><b>{html(finding_title(finding, with_saving=False))}</b>{link}'
            f"<p>{html(finding.message)}</p><p><span class=good>Fix:</span> {html(finding.fix)}</p></div>\n"
        )
    yield from _tracebacks(view, anchors)
    calls: dict[Key, list[ExportedCall]] = {}
    for call in exported_calls(view, progress):
        calls.setdefault(call.key, []).append(call)
    # The call that shows each list of tools, or of parameters, in full.
    shown: dict[bytes, int] = {}
    stores = store_calls_of(view)
    flagged, story, done = {finding.key for finding in findings}, Story(view), count_up(1)

    def inside(key: Key) -> Iterator[str]:
        progress("writing", next(done), len(anchors))
        yield from _changes(view.at(key))
        yield from (part for call in calls.get(key, ()) for part in _call(call, shown))
        own = [call for call in stores.at(key) if stores.saved_step(call) == key]
        yield from _entries(store_section(stores, own, _WIDTH)) if own else ()

    graphs = sorted(thread.trees, key=lambda ns: (ns != thread.top, thread.trees[ns].ids[0]))
    for ns in graphs:
        yield f"<h2>{'Timeline' if ns == thread.top else _subgraph_heading(thread, ns)}</h2>\n"
        opens_on = "changes, its calls and their prompts" if calls else "changes"
        yield f'<p class="dim">A row opens on its {opens_on}.</p>\n' * (ns == thread.top)
        yield from timeline(story, ns, anchors, flagged, inside)
    yield f'<p class="warning">{html(story.price_problem)}</p>\n' if story.price_problem else ""
    # One run of each graph.
    for ns in {graph_name(thread, ns): ns for ns in graphs}.values():
        yield f"<h2>{'Graph' if ns == thread.top else f'Graph of {html(graph_name(thread, ns))}'}</h2>\n"
        yield from _graph(view.head(ns))
    yield "<h2>Size at each step</h2>\n"
    yield from _chart(deque(scan_series(thread, without_ids(thread.top)), maxlen=1)[0])
    if not head.outline.problem:
        for title, entries in (
            (
                "Messages at the last step",
                [entry for entry in transcript_entries(view.head(), _WIDTH) if entry.key != ("empty", 0)],
            ),
            ("State at the last step", state_entries(view.head(), _WIDTH)),
            ("Time and tokens", stats_entries(stats(view, by_subagent=True), _WIDTH)),
        ):
            yield from [f"<h2>{title}</h2>\n", *_entries(entries)] if entries else ()
    yield "</html>\n"


def _subgraph_heading(thread: Thread, ns: str) -> str:
    return f"{'Subagent' if thread.subagent(ns) else 'Subgraph'} {html(graph_name(thread, ns))}"


def _changes(step: StepView) -> Iterator[str]:
    try:
        changes = diff_entries(DiffView(step), _WIDTH)
    except InspectorError as error:
        changes = unreadable(error, _WIDTH)
    yield from _entries([*changes, *stops(step, _WIDTH)])


def _graph(step: StepView) -> Iterator[str]:
    """From a recording's shape, or else the edges that were seen. No code is loaded."""
    view = graph_view(step)
    drawing = "\n".join(map(html, graph_lines(view, _WIDTH)))
    yield f'<details{" open" * (len(view.chart.nodes) <= _MOST_NODES_OPEN)}><summary class="row">'
    yield f'<span class="dim">{html(graph_title(view))}</span></summary>'
    yield f'<pre class="drawing">{drawing}</pre></details>\n'


def _tracebacks(view: ThreadView, anchors: dict[Key, str]) -> Iterator[str]:
    found = tracebacks(view)
    yield "<h2>Tracebacks</h2>\n" if found else ""
    for each in found:
        where = " in ".join(filter(None, (each.call.name if each.call else None, each.node))) or "the run"
        anchor = anchors[view.history.key(each.ns, each.checkpoint_id)]
        yield (
            f'<details><summary class="row"><span class="bad">{html(each.error[:300])}</span>'
            f'<span>{html(where[:80])} <a href="#{anchor}">go to the step</a></span></summary>'
            f"<pre>{_in_full([(each.traceback or each.error)[-_MOST_CHARACTERS + 1 :]])}</pre></details>\n"
        )


def _call(exported: ExportedCall, shown: dict[bytes, int]) -> Iterator[str]:
    call, number, contents = exported.call, exported.number, exported.call.contents()
    outcome = call_outcome(call, contents)
    title = line(call_mark(call, contents), (f" call {number + 1} ", "dim"), call_name(call, contents), "  ", outcome)
    facts = "  ".join(filter(None, (call_tokens(contents), call_time(call))))
    note = line(((call.node or "?")[:60], "node"), (f"  {facts}", "dim"))
    yield f'<details id="c{number}"><summary class="row"><span>{html(title)}</span><span>{html(note)}</span>'
    yield '</summary><div class="inside">\n'
    for message in exported.messages or ():
        if isinstance(message, Repeat):
            span = f"{message.start + 1}" + f" to {message.start + message.count}" * (message.count > 1)
            yield _as_in(f"{'messages' if message.count > 1 else 'message'} {span} of", message.call)
        else:
            yield _folded("sent", message)
    for name, value in exported.stored.request.items() if exported.messages is not None else ():
        if isinstance(value, Value) and value.has_parts:
            first = shown.setdefault(value.digest, number)
            yield _folded(name, value) if first == number else _as_in(f"the {name} of", first)
    for name, part in (
        ("arguments", contents.arguments),
        ("reply" if call.kind == "model" else "result", contents.response),
    ):
        yield _folded(name, part) if part else ""
    if failure := contents.failure:
        yield f"<pre>{_in_full([(failure.traceback or str(failure))[-_MOST_CHARACTERS + 1 :]])}</pre>\n"
    yield "</div></details>\n"


def _as_in(what: str, number: int) -> str:
    return f'<div class="row dim"><span>{what} <a href="#c{number}">call {number + 1}</a></span></div>\n'


def _folded(name: str, value: Value) -> str:
    whole = message_in_full(value) if not value.is_text and role_of(value) else [document(value)]
    label = line((name, "key"), "  ", preview(value))
    return f'<details><summary class="row"><span>{html(label)}</span></summary><pre>{_in_full(whole)}</pre></details>\n'


def _entries(entries: Iterable[Entry], depth: int = 0) -> Iterator[str]:
    for number, entry in enumerate(entries):
        if number == _MOST_CHILDREN:
            yield '<div class="row dim">… more, in the .json export</div>\n'
            return
        is_open = entry.starts_open and entry.can_open
        label = entry.label(is_open)
        row = f"<span>{html(label)}</span><span>{html(entry.note)}</span>"
        is_cut = label.plain.endswith(CUT_NOTICE) or (label.plain.endswith("…") and entry.value is not None)
        if entry.can_open and depth < _MOST_DEPTH:
            yield f'<details{" open" * is_open}><summary class="row">{row}</summary><div class="inside">\n'
            yield from _entries(entry.children, depth + 1)
            yield "</div></details>\n"
        elif entry.can_open or is_cut:
            yield f'<details><summary class="row">{row}</summary><pre>{_in_full(entry.in_full())}</pre></details>\n'
        else:
            yield f'<div class="row">{row}</div>\n'


def _in_full(parts: Iterable[str | Text]) -> str:
    lines, room = [], _MOST_CHARACTERS
    for part in parts:
        lines += [html(part[:room])] if isinstance(part, Text) else [html(text) for text in split_lines(part[:room])]
        room -= len(part) + 1
        if room <= 0:
            return "\n".join([*lines, "… more, in the .json export"])
    return "\n".join(lines)


def _chart(series: Series) -> Iterator[str]:
    lines = series.lines
    names = sorted((name for name in lines if not is_bookkeeping(name)), key=lambda name: -sum(lines[name]))
    names = names[:_MOST_SERIES]
    if not names:
        yield "<p>No checkpoint stores a channel that can be read.</p>\n"
        return
    (width, height, margin), last = _CHART, max(len(series.steps) - 1, 1)
    peak = max(max(max(lines[name]) for name in names), 1)
    yield f'<svg viewBox="0 -12 {width} {height + 36}" role="img" aria-label="Channel sizes">'
    yield f'<path class="axis" d="M{margin} 0V{height}H{width}"/>'
    for x, y, anchor, label in (
        (margin - 8, 4, "end", format_size(peak)),
        (margin - 8, height + 4, "end", "0"),
        (margin, height + 20, "start", f"step {series.steps[0]}"),
        (width, height + 20, "end", f"step {series.steps[-1]}"),
    ):
        yield f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(label)}</text>'
    for number, name in enumerate(names):
        points = (
            f"{margin + (width - margin) * n / last:.1f},{height * (1 - size / peak):.1f}"
            for n, size in enumerate(lines[name])
        )
        yield f'<polyline class="series{number}" points="{" ".join(points)}"/>'
    legend = (
        f'<span class="series{n}">━ {html(name)}</span> up to {format_size(max(lines[name]))}'
        for n, name in enumerate(names)
    )
    yield f"</svg>\n<p>{' · '.join(legend)}</p>\n"
