"""Two branches side by side."""

from collections.abc import Iterator

from rich.text import Text

from inspector.analysis.diff.divergence import Pairing, Side
from inspector.api.compare import ComparisonView
from inspector.render.changes import change_entry
from inspector.render.entries import INDENT, Entry, paragraph
from inspector.render.steps import counted
from inspector.render.text import fit, line
from inspector.support.keys import Key
from inspector.support.units import count


def comparison_entries(comparison: ComparisonView, width: int) -> list[Entry]:
    pairings, names = comparison.pairings, _branch_names(comparison.left.key, comparison.right.key)
    first = next((pairing for pairing in pairings if pairing.differs), None)
    cells = max(min((width - 16) // 2, 34), 12)
    entries = paragraph("verdict", _verdict(first, len(pairings)), "warning" if first else "good", width)
    entries.append(Entry("heading", line("  ", *(line(fit((name, "strong"), cells), " ") for name in names))))
    shared = sum(pairing.is_shared for pairing in pairings)
    if shared > 1:
        entries.append(Entry("shared", (f"  ⋯ {count(shared - 1, 'shared step')}", "dim")))
    for number, pairing in list(enumerate(pairings))[max(shared - 1, 0) :]:
        entries.append(_pairing(number, pairing, cells, width, is_first=pairing is first))
    return entries


def _verdict(first: Pairing | None, steps: int) -> str:
    if first is None:
        return f"No difference in {count(steps, 'step')}, ignoring generated ids and times."
    side = first.right or first.left
    assert side is not None
    what = {"route": "the route differs", "state": "the state differs", "unreadable": "a row cannot be read"}[
        first.differs or ""
    ]
    return f"They first part at step {side.step}, where {what}. Generated ids and times are ignored."


def _cell(side: Side | None, cells: int) -> Text:
    step = "" if side is None else f"{'?' if side.step is None else side.step:>3} "
    return line(fit(line(step, ("" if side is None else counted(side.ran), "node")), cells), " ")


def _pairing(number: int, pairing: Pairing, cells: int, width: int, is_first: bool) -> Entry:
    side = pairing.right or pairing.left
    assert side is not None
    channels = ", ".join(dict.fromkeys(str(change.path[0]) for change in pairing.changes))
    label = line(
        ("≠ ", "warning") if pairing.differs else ("= ", "dim"),
        _cell(pairing.left, cells),
        _cell(pairing.right, cells),
        (channels or pairing.differs or "", "warning"),
    )

    def children() -> Iterator[Entry]:
        return (change_entry([], change, 0, width - INDENT, len(pairing.changes) < 4) for change in pairing.changes)

    place = (side.key, pairing.changes[0].path if pairing.changes else ())
    return Entry(number, label, children=children if pairing.changes else None, starts_open=is_first, place=place)


def _branch_names(left: Key, right: Key) -> tuple[str, str]:
    if left.thread_id != right.thread_id:
        return left.thread_id, right.thread_id
    return f"branch …{left.checkpoint_id[-8:]}", f"branch …{right.checkpoint_id[-8:]}"
