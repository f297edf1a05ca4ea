"""A graph as a Mermaid flowchart, with the path taken."""

import re
from collections.abc import Iterator

from inspector.api.flowchart import END, START, GraphView
from inspector.render.safe import safe

# All that Mermaid, its Markdown or HTML could read as syntax. A lone mark inside a word is none.
_SYNTAX = re.compile(r"(?<=www)\.|(?!(?<=[^\W_])[-_. ](?=[^\W_]))[\W_]")


def mermaid(view: GraphView) -> str:
    return "\n".join(_lines(view))


def _lines(view: GraphView) -> Iterator[str]:
    ids = {node: f"n{place}" for place, node in enumerate(view.chart.nodes)}
    yield "flowchart TD"
    yield from (f"    %% {caveat}" for caveat in view.caveats)
    for node, name in ids.items():
        times = view.ran.get(node, 0)
        if node in (START, END):
            yield f'    {name}(["{node.strip("_")}"])'
        else:
            yield f'    {name}["{_text(node)}{f" ×{times}" * (times > 1)}"]'
    taken, entered = [], set(view.entered)
    for place, (edge, is_conditional, _) in enumerate(view.chart.edges):
        times = view.taken.get(edge, 0) + (edge in entered)
        arrow = "-.->" if is_conditional else "-->"
        label = f'|"×{times}"|' if times > 1 else ""
        yield f"    {ids[edge[0]]} {arrow}{label} {ids[edge[1]]}"
        taken += [str(place)] * bool(times)
    if taken:
        yield f"    linkStyle {','.join(taken)} stroke:#2da44e,stroke-width:3px"
    for node, name in ids.items():
        if view.due.get(node) == "failed":
            yield f"    style {name} stroke:#cf222e,stroke-width:3px"
        elif node in view.current:
            yield f"    style {name} stroke:#8250df,stroke-width:3px"


def _text(name: str) -> str:
    return _SYNTAX.sub(lambda match: f"#{ord(match[0])};", safe(name)) or " "
