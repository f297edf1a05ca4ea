"""What is said before a debugger stops in a node."""

from inspector.api.debug import PreparedDebug
from inspector.render.previews import preview
from inspector.support.errors import listing

_LONGEST_ERROR = 200
_LONGEST_INPUT = 120
KEYS = "a shows the arguments, n runs a line, c goes on, and q ends the run."


def introduction(debug: PreparedDebug, how_to_choose: str) -> list[str]:
    node = debug.node
    tool = node.choice.run.task.tool
    error = f": {' '.join(node.error.split())[:_LONGEST_ERROR]}" if node.error else "."
    lines = [f"Stopping in '{node.label}'{f', the call of {tool}' if tool else ''}, which {node.story}{error}"]
    sent = None if debug.is_edited or tool else node.sent
    shown = "." if sent is None else f": {preview(sent, _LONGEST_INPUT).plain}"
    lines.append(f"Its input is {node.input}{', with your edits' * debug.is_edited}{shown}")
    if node.others:
        lines.append(f"This step also has {listing(node.others, 8)}. {how_to_choose}")
    return lines
