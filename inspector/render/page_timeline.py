"""The timeline of a page: the same rows as the TUI's, each of which opens on its details."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence

from inspector.api.story import Story
from inspector.api.timeline import TimelineRow, timeline_rows
from inspector.history.thread import Thread
from inspector.render.markup import html
from inspector.render.steps import StepFacts, figures, minor_words, step_facts, task_mark, task_story, task_title
from inspector.render.story import Clause, in_full, turn_totals
from inspector.render.text import Piece, line
from inspector.render.threads import STATUS_MARKS
from inspector.support.keys import Key
from inspector.support.times import iso_time, local_time

_FLAG = ("▲", "warning")


def timeline(
    story: Story,
    ns: str,
    anchors: Mapping[Key, str],
    flagged: Collection[Key | None],
    inside: Callable[[Key], Iterator[str]],
) -> Iterator[str]:
    """`inside` gives the details of a step."""
    thread = story.thread
    facts = {step.key: step_facts(story, step.key, True) for step in thread.reading_ahead(thread.keys(ns)[::-1])}

    def step(key: Key, rails: str) -> Iterator[str]:
        known = facts[key]
        is_stop = not thread.history.children(key) and thread.history.snapshot(key).status != "done"
        mark = _FLAG if key in flagged and not is_stop else known.mark
        if known.is_given_told_next:
            known = known._replace(name=("input", "dim"), story=[])
        yield f'<details{" open" * (key in flagged and not is_stop)}><summary class="step" id="{anchors[key]}-row">'
        yield _cells(rails, mark, known.step, known.name, known.story, figures([known]))
        # A link to what is inside a folded element unfolds it.
        yield f'</summary><div class="inside" id="{anchors[key]}">\n'
        yield from inside(key)
        yield "</div></details>\n"

    yield '<div class="step dim"><span>step</span><span>ran</span><span>what happened</span>'
    yield "<i>size</i><i>Δ</i><i>took</i></div>\n"
    in_a_turn = False
    for row in timeline_rows(thread, ns, story):
        if row.is_turn:
            yield "</details>\n" * in_a_turn + _turn(story, row, facts[row.key])
            in_a_turn = True
            yield from step(row.key, row.rails) if facts[row.key].is_input else ()
        elif row.task:
            cells = _cells(row.rails, task_mark(row.task), "", (task_title(row.task), "node"), task_story(story, row))
            yield f'<a class="step task" href="#{anchors[row.key]}">{cells}</a>\n'
            yield from _links(thread.history, row, anchors)
        elif row.members:
            members = [facts[key] for key in row.members]
            yield f'<details{" open" * any(key in flagged for key in row.members)}><summary class="step minor dim">'
            yield f"<span>{html(row.rails)}○ {html(members[-1].step)}</span><span>{html(minor_words(members))}</span>"
            yield "".join(f"<i>{html(figure)}</i>" for figure in figures(members)) + "</summary>\n"
            yield from (part for key in row.members for part in step(key, f"{row.rails}┆ "))
            yield "</details>\n"
        else:
            yield from () if facts[row.key].is_input else step(row.key, row.rails)
            yield from _links(thread.history, row, anchors)
    yield "</details>\n" * in_a_turn


def _links(thread: Thread, row: TimelineRow, anchors: Mapping[Key, str]) -> Iterator[str]:
    """To the subgraphs that ran inside a step or a task."""
    for run in row.runs:
        what = f"subagent {name}" if (name := thread.subagent(run.ns)) else f"subgraph {run.node}"
        target = f"{anchors[thread.key(run.ns, run.checkpoint_ids[0])]}-row"
        yield f'<div class="step"><span></span><a href="#{target}">↳ {html(what)}</a></div>\n'


def _turn(story: Story, row: TimelineRow, facts: StepFacts) -> str:
    turn, moment = story.turn(row.key), iso_time(facts.time)
    status = line(STATUS_MARKS[turn.status], " ") if turn.status and turn.status != "done" else ""
    title = line(status, (local_time(moment) if moment else "", "good"), "  ", *in_full(list(facts.given)))
    return (
        f'<details class="turn" open><summary class="row"><span>{html(title)}</span>'
        f'<span class="number">{html(turn_totals(turn)[0])}</span></summary>\n'
    )


def _cells(rails: str, mark: Piece, step: str, name: Piece, said: list[Clause], sizes: Sequence[str] = ()) -> str:
    cells = (line((rails, "dim"), mark, " ", step), line(name), line(*in_full(said)))
    return "".join(f"<span>{html(cell)}</span>" for cell in cells) + "".join(f"<i>{html(each)}</i>" for each in sizes)
