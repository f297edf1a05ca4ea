"""A list of messages as a conversation, with each tool call beside its result."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from itertools import groupby

from rich.text import Text

from inspector.api.views import StepView
from inspector.codec.content_blocks import Block, blocks_of, content_text
from inspector.codec.messages import ToolCall, is_transcript, pair_role, role_of, tool_calls, usage_of
from inspector.codec.value import Value
from inspector.render.documents import document, highlighted
from inspector.render.entries import INDENT, Entry, ValueEntry, inference_entry, line_of, paragraph, text_lines
from inspector.render.previews import ROLE_STYLES, block_text, call_preview
from inspector.render.text import Part, line, split_lines
from inspector.support.cancel import stop_if_cancelled
from inspector.support.paths import Path, format_path
from inspector.support.units import count, format_size

_MESSAGE_LINES = 12
_ASIDE_LINES = 3
_AROUND_THE_LAST = 6
_EVERYTHING = 1 << 40
_Placed = tuple[Path, Value]
# As `entries.text_lines`.
TextLines = Callable[[str, int, int, Entry, str], Iterator[Entry]]
# Older messages are formatted only as they come into view.
_FORMATTED_AT_ONCE = 40


def transcript_entries(step: StepView, width: int, is_formatted: bool = False, height: int = 0) -> list[Entry]:
    """Unless `is_formatted`, Markdown and JSON are as stored. The last message may take most of the `height`."""
    state = step.thread.history.readable_state(step.key)
    found = list(_transcripts(state.values))
    if not found:
        return paragraph(
            "empty", "No channel holds messages at this step. The State tab shows what is here.", "dim", width
        )
    entries: list[Entry] = []
    for path, value in found:
        usages = [usage for message in value.items if (usage := usage_of(message))]
        tokens = _tokens(sum(u.input_tokens for u in usages), sum(u.output_tokens for u in usages)) if usages else ""
        label = line(
            (format_path(path), "key"),
            (f"  {count(len(value.items), 'message')}  {tokens and f'tokens {tokens}'}", "dim"),
        )
        entries.append(Entry(path, label, note=line((format_size(value.size), "dim")), value=value, path=path))
        if inference := state.inferred.get(str(path[0])):
            entries.append(inference_entry(path, inference))
        entries += _conversation(path, value.items, width, is_formatted, height)
    return entries


def message_body(
    message: Value,
    owner: Entry,
    width: int,
    results: Mapping[int, _Placed] | None = None,
    lines: int = _MESSAGE_LINES,
    as_lines: TextLines = text_lines,
    text_rows: int = 0,
) -> Iterator[Entry]:
    """What a message says and the tools it calls. `results` holds the answer to each call, by its place."""
    # Reasoning and a tool's output give way to the answer, unless everything was asked for.
    few = _ASIDE_LINES if lines == _MESSAGE_LINES else lines
    for place, (kind, run) in enumerate(groupby(blocks_of(message), _kind_of_run)):
        blocks = list(run)
        if kind in ("call", "result"):
            for block in blocks:
                yield from _tool_block(block, owner, width, few, as_lines)
            continue
        most = few if kind == "reasoning" else text_rows or lines
        said, role = _joined(blocks, (most + 1) * width)
        for entry in as_lines(said, width, most, owner, role):
            entry.key = (place, entry.key)
            yield entry
    for place, call in enumerate(tool_calls(message)):
        path = None if owner.path is None else (*owner.path, *call.path)
        yield Entry(("call", place), line(("→ ", "node"), call_preview(call)), value=call.value, path=path)
        if results and place in results:
            yield from _result(place, *results[place], width, as_lines)
        elif results is not None:
            yield Entry(("no result", place), ("  no result in the state", "warning"), value=call.value, path=path)


def message_in_full(message: Value, as_stored: bool = True, width: int | None = None) -> Iterator[str | Text]:
    """With a `width`, it is formatted for that."""

    def whole(value: Value | None) -> Iterable[str | Text]:
        return [""] if value is None else highlighted(value) if width else [document(value)]

    def words(text: str, is_result: bool) -> Iterable[str | Text]:
        from inspector.render.formatted_text import formatted_in_full

        return formatted_in_full(text, width, is_result) if width else [text]

    is_result = role_of(message) == "tool"
    role = role_of(message) or pair_role(message) or ""
    yield line((role, ROLE_STYLES.get(role, "strong")))
    for block in blocks_of(message):
        if block.kind == "call":
            yield line(("→ ", "node"), (block.name, "strong"), _who_ran(block))
            yield from whole(block.data)
        elif block.kind == "result":
            yield line(("✗ error", "bad") if block.failed else ("← result", "key"))
            is_data = block.data and not block.texts
            yield from whole(block.data) if is_data else words(block_text(block, _EVERYTHING)[0], True)
        else:
            said, role = block_text(block, _EVERYTHING)
            yield from (line((part, role)) for part in split_lines(said)) if role else words(said, is_result)
    for call in tool_calls(message):
        yield line(("→ ", "node"), (call.name, "strong"))
        yield from whole(call.args)
    if as_stored:
        yield from ("", line(("As stored", "dim")), *whole(message))


def _kind_of_run(block: Block) -> str:
    return "text" if block.kind == "other" else block.kind


def _joined(blocks: list[Block], most: int) -> tuple[str, str]:
    if blocks[0].kind == "reasoning":  # a stream may leave it in many pieces
        return block_text(blocks[0]._replace(texts=tuple(text for block in blocks for text in block.texts)), most)
    texts, role = [], ""
    for block in blocks:
        text, role = block_text(block, most)
        texts.append(text)
        if (most := most - len(text) - 1) <= 0:
            break
    return "\n".join(texts), role


def _who_ran(block: Block) -> Part:
    return ("  server-side", "dim") if block.is_server_side else ""


def _tool_block(block: Block, owner: Entry, width: int, lines: int, as_lines: TextLines) -> Iterator[Entry]:
    path = None if owner.path is None else (*owner.path, *block.path)
    if block.kind == "call":
        label = line(("→ ", "node"), call_preview(block.call))
        yield Entry(("call", block.path), label, note=line(_who_ran(block)), value=block.value, path=path)
    else:
        whole, said = Entry("result", "", value=block.value, path=path), block_text(block, (lines + 1) * width)[0]
        yield from _result_lines(block.path, said, block.failed, whole, width, lines, as_lines)


def _transcripts(values: Mapping[str, Value]) -> Iterator[_Placed]:
    for name, value in values.items():
        if value.is_text:
            continue
        if is_transcript(value):
            yield (name,), value
        for inner, field in list(value.fields.items())[:100]:
            if not field.is_text and is_transcript(field):
                yield (name, inner), field


def _conversation(path: Path, messages: list[Value], width: int, is_formatted: bool, height: int) -> Iterator[Entry]:
    waiting: dict[str, tuple[int, int]] = {}
    results: dict[int, dict[int, _Placed]] = {}
    shown: list[int] = []
    for index, message in enumerate(messages):
        stop_if_cancelled()
        asker = waiting.pop(message.text_field("tool_call_id") or "", None)
        if asker:
            results.setdefault(asker[0], {})[asker[1]] = ((*path, index), message)
        else:
            shown.append(index)
            calls: list[ToolCall] = tool_calls(message)
            waiting.update({call.id: (index, place) for place, call in enumerate(calls) if call.id})
    recent: TextLines = text_lines
    older = recent
    if is_formatted:
        from inspector.render.formatted_text import formatted_lines, lazily_formatted_lines

        recent, older = formatted_lines, lazily_formatted_lines
    for place, index in enumerate(shown):
        lines = recent if place >= len(shown) - _FORMATTED_AT_ONCE else older
        most = max(height - _AROUND_THE_LAST, _MESSAGE_LINES) if index == shown[-1] else _MESSAGE_LINES
        yield _message((*path, index), messages[index], results.get(index, {}), width, lines, most)


def _message(
    path: Path, message: Value, results: Mapping[int, _Placed], width: int, as_lines: TextLines, most: int
) -> Entry:
    role = role_of(message) or pair_role(message)
    if role is None:
        return ValueEntry(path[-1], message, path)
    usage = usage_of(message)
    name = message.text_field("name")
    # Apart from the entry, or each message would be a cycle, and collecting thousands would freeze the screen.
    owner = _owner(path, message)
    return Entry(
        path,
        line((role, ROLE_STYLES.get(role, "strong")), f" {name[:60]}" if name else "", (f"  [{path[-1]}]", "dim")),
        note=line(
            (f"{_tokens(usage.input_tokens, usage.output_tokens)}  " if usage else "", "dim"),
            (format_size(message.size), "dim"),
        ),
        value=message,
        path=path,
        children=lambda: message_body(message, owner, width - INDENT, results, as_lines=as_lines, text_rows=most),
        starts_open=True,
        in_full=owner.in_full,
        formatted=owner.formatted,
    )


def _owner(path: Path, message: Value) -> Entry:
    return Entry(
        path,
        "",
        value=message,
        path=path,
        in_full=lambda: message_in_full(message),
        formatted=lambda width: message_in_full(message, width=width),
    )


def _result(place: int, path: Path, message: Value, width: int, as_lines: TextLines) -> Iterator[Entry]:
    owner = _owner(path, message)
    said = content_text(message, (_ASIDE_LINES + 1) * width) or "(empty)"
    return _result_lines(place, said, message.text_field("status") == "error", owner, width, _ASIDE_LINES, as_lines)


def _result_lines(
    place: Hashable, said: str, failed: bool, owner: Entry, width: int, lines: int, as_lines: TextLines
) -> Iterator[Entry]:
    for number, part in enumerate(as_lines(said, width - 2, lines, owner, "bad" if failed else "key")):
        label = line(("  " if number else "✗ " if failed else "← ", "bad" if failed else "key"), part.label(False))
        yield line_of(owner, ("result", place, number), label)


def _tokens(read: int, written: int) -> str:
    return f"{read:,} in, {written:,} out"
