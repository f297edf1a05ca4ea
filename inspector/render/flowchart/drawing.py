"""A flowchart's rows. Each is drawn when it is asked for."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator

from rich.text import Text

from inspector.api.flowchart import END, START, Edge, GraphView
from inspector.render.flowchart.layout import BODY, BOTTOM, EXIT, ROWS, TOP, Bundle, layout_of, rows_of
from inspector.render.flowchart.strokes import NONE, Stroke, across, cell
from inspector.render.names import fit_name
from inspector.render.text import Part, fit, line, plain, width_of

_LANE = 2
_MOST_LANES = 24
# A name gives way to lanes down to this.
_SHORT_NAME = 18
_LONGEST_NAME = 60
_NARROWEST_BOX = 13
_ENDS = {START: "start", END: "end"}
# Of a node that is due: its mark, its role, and the word beside it.
_DUE = {
    "failed": ("✗", "bad", "failed"),
    "interrupted": ("‖", "warning", "waiting"),
    "pending": ("", "dim", "next"),
    "done": ("", "dim", "done, not applied"),
}


class Drawing:
    def __init__(self, view: GraphView, width: int, height: int | None = None, marked: Collection[str] = ()) -> None:
        """Nodes get boxes if the whole then fits in `height`, and no name is cut for them."""
        self._view, self._width, self._marked = view, width, marked
        chart = view.chart
        self._taken = dict(view.taken)
        self._taken.update((edge, view.taken.get(edge, 0) + 1) for edge in view.entered)
        self._is_conditional = {edge: is_conditional for edge, is_conditional, _ in chart.edges}
        longest = min(max((width_of(plain(_ENDS.get(node, node))) for node in chart.nodes), default=0), _LONGEST_NAME)
        around_name = 2 + (len(f" ×{chart.most_runs}") if chart.most_runs > 1 else 0)
        spare = width - min(longest, _SHORT_NAME) - around_name - 10
        self.layout = layout = layout_of(chart, min(max(spare // _LANE, 2), _MOST_LANES))
        loops: dict[str, int] = {}
        for (source, target), _, times in chart.edges:
            if times and layout.places[target] <= layout.places[source]:
                loops[source] = loops.get(source, 0) + len(f"×{times} ")
        counts = min(max(loops.values(), default=0), 12)
        lanes, self._right_gap = _LANE * (len(layout.left) + len(layout.right)), 3 if layout.right else 0
        box = max(longest + around_name + 4, 2 * counts + 1, _NARROWEST_BOX) | 1
        is_short = height is None or ROWS * len(layout.nodes) - 5 <= height
        self.is_boxed = is_short and not layout.unrouted and lanes + box + 5 <= width
        self._left_gap = 0 if not layout.left else 2 if self.is_boxed else max(counts, 2) + 1
        room = width - lanes - self._left_gap - self._right_gap
        wanted = room if layout.unrouted else longest + around_name
        self._column = box if self.is_boxed else max(min(wanted, room), around_name + 4)
        self._spine = box // 2 if self.is_boxed else 0
        self._spans: dict[int, list[tuple[Stroke, int, int]]] = {}

    def rows(self) -> Iterator[int]:
        for place, node in enumerate(self.layout.nodes):
            parts = (
                [TOP, BODY, BOTTOM]
                if self._has_box(node)
                else [BODY, BOTTOM]
                if node in self.layout.unrouted
                else [BODY]
            )
            if node != END and (place + 1 < len(self.layout.nodes) or self.layout.left):
                parts.append(EXIT)
            yield from (place * ROWS + part for part in parts)

    def node_at(self, row: int) -> str | None:
        return self.layout.nodes[row // ROWS] if row % ROWS == BODY else None

    def draw(self, row: int) -> Text:
        place, part = divmod(row, ROWS)
        node = self.layout.nodes[place]
        left, to_left, looping = self._lanes(self.layout.left, row, is_left=True)
        right, to_right, _ = self._lanes(self.layout.right, row, is_left=False)
        room = self._left_gap + self._column + self._right_gap
        aside = self._aside(node, part)
        if part == BODY:
            middle = self._body(node, to_left, to_right, room)
            beside = line(*middle[:-1], aside)
            if not to_right and width_of(beside.plain) < room:
                middle, aside = [fit(beside, room)], Text()
        elif part == EXIT:
            middle = self._exit(place, to_left, to_right, looping, room)
        elif not self.is_boxed:
            down = self._leaving(place)
            middle = [fit(line(" " * self._left_gap, cell(down, down), self._unrouted(node)), room)]
        else:
            middle = [" " * self._left_gap, *self._border(place, part), " " * self._right_gap]
        drawn = line(*reversed(left), *middle, *right)
        spare = self._width - width_of(drawn.plain)
        return line(drawn, aside) if width_of(aside.plain) <= spare else drawn

    def _stroke(self, edges: Iterable[Edge]) -> Stroke:
        strokes = (2 * (e in self._taken) + 2 - self._is_conditional[e] for e in edges if e in self._is_conditional)
        return Stroke(max(strokes, default=0))

    def _onward(self, place: int) -> Stroke:
        """The line from a node to the one below it."""
        nodes = self.layout.nodes
        return self._stroke([(nodes[place], nodes[place + 1])]) if 0 <= place < len(nodes) - 1 else NONE

    def _lanes(self, lanes: list[list[Bundle]], row: int, is_left: bool) -> tuple[list[Part], Stroke, list[Edge]]:
        """Their cells from the nodes outwards, the line that joins them to this row's node, and that line's edges."""
        cells: list[Part] = []
        outer, joined = NONE, list[Edge]()
        for lane in reversed(lanes):
            bundle = lane[bisect_right(lane, row, key=lambda each: each.first_row) - 1]
            up, down, stops = self._along(bundle, row - 1), self._along(bundle, row), bundle.stops.get(row, [])
            inner = max(outer, self._stroke(stops))
            if stops or not up:
                cells.append(cell(up, down, outer, inner) if is_left else cell(up, down, inner, outer))
            else:
                cells.append(cell(up, down))  # a line that only crosses passes under
            cells.append(across(inner, _LANE - 1))
            outer, joined = inner, joined + stops
        return cells[::-1], outer, joined

    def _along(self, bundle: Bundle, row: int) -> Stroke:
        """In a lane, between this row and the next. The edges share an end, so those of each stroke are one stretch."""
        if not bundle.first_row <= row < bundle.last_row:
            return NONE
        if id(bundle) not in self._spans:
            rows: dict[Stroke, list[int]] = {}
            for edge in bundle.edges:
                rows.setdefault(self._stroke([edge]), []).extend(rows_of(edge, self.layout.places))
            self._spans[id(bundle)] = [(stroke, min(its), max(its)) for stroke, its in rows.items()]
        return max(stroke for stroke, first, last in self._spans[id(bundle)] if first <= row < last)

    def _has_box(self, node: str) -> bool:
        return self.is_boxed and node not in _ENDS

    def _frame(self, node: str) -> tuple[str, str]:
        """Its characters, and their role."""
        _, role, _ = _DUE[self._view.due.get(node, "pending")]
        role = role if role != "dim" else "node" if node in self._marked else "" if node in self._view.ran else "dim"
        return "╔╗╚╝═║" if node in self._marked else "╭╮╰╯─│", role

    def _label(self, node: str, room: int) -> Text:
        times = self._view.ran.get(node, 0) if node != END else sum(n for e, n in self._taken.items() if e[1] == END)
        mark, role, _ = _DUE[self._view.due.get(node, "pending")]
        is_marked = node in self._marked
        sign = (mark, role) if mark else ("◉", "node") if is_marked else ("●", "good") if times else ("○", "dim")
        counted = f" ×{times}" if times > 1 and node not in _ENDS else ""
        name_role = "chosen" if is_marked else "dim" if node in _ENDS or not (times or mark) else "node"
        name = line((_ENDS.get(node, node), name_role))
        if width_of(name.plain) > (most := room - 2 - len(counted)):
            name = fit_name(name, most)
            name.rstrip()
        return line(sign, " ", name, (counted, "number"))

    def _body(self, node: str, to_left: Stroke, to_right: Stroke, room: int) -> list[Part]:
        has_box = self._has_box(node)
        label = self._label(node, self._column - 4 * has_box)
        if has_box:
            sides, role = self._frame(node)
            centred = line(" " * ((self._column - 2 - width_of(label.plain)) // 2), label)
            label = line((sides[5], role), fit(centred, self._column - 2), (sides[5], role))
        before = self._left_gap + (0 if has_box else self._spine)
        after = room - before - width_of(label.plain)
        if after < 0:
            before, after = before + after, 0
        gap = "" if has_box else " "
        from_left: list[Part] = [across(to_left, before - 1 - len(gap)), ("▶", to_left.role), gap]
        from_right: list[Part] = [gap, ("◀", to_right.role), across(to_right, after - 1 - len(gap))]
        return [*(from_left if to_left else [" " * before]), label, *(from_right if to_right else [" " * after])]

    def _border(self, place: int, part: int) -> list[Part]:
        node = self.layout.nodes[place]
        sides, role = self._frame(node)
        if part == TOP:
            stroke = self._onward(place - 1)
            middle = ("▼", stroke.role) if stroke else (sides[4], role)
        else:
            stroke = self._leaving(place)
            middle = ("╤" if node in self._marked else "┰" if stroke.is_taken else "┬") if stroke else sides[4], role
        first, last = (sides[0], sides[1]) if part == TOP else (sides[2], sides[3])
        half = sides[4] * (self._spine - 1)
        return [(first + half, role), middle, (half + last, role)]

    def _leaving(self, place: int) -> Stroke:
        row = place * ROWS + EXIT
        sides = (self._lanes(lanes, row, True)[1] for lanes in (self.layout.left, self.layout.right))
        return max(self._onward(place), *sides)

    def _exit(self, place: int, to_left: Stroke, to_right: Stroke, looping: list[Edge], room: int) -> list[Part]:
        onward, before = self._onward(place), self._left_gap + self._spine
        counts = " ".join(f"×{self._taken[edge]}" for edge in looping if edge in self._taken)
        if len(counts) >= before:
            counts = ""
        fork = cell(max(onward, to_left, to_right), onward, to_left, to_right)
        return [(counts, "number"), across(to_left, before - len(counts)), fork, across(to_right, room - before - 1)]

    def _aside(self, node: str, part: int) -> Text:
        if part == BODY and node in self._view.due:
            _, role, word = _DUE[self._view.due[node]]
            return line((f" {word}", role))
        return Text()

    def _unrouted(self, node: str) -> Text:
        edges = self.layout.unrouted[node]
        named = (
            (f" →{_ENDS.get(edge[1], edge[1])}" + f" ×{self._taken.get(edge)}" * (edge in self._taken), stroke.role)
            for edge in sorted(edges, key=lambda edge: edge not in self._taken)[:20]
            for stroke in [self._stroke([edge])]
        )
        return line(*named)
