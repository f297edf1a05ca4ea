"""Markdown as wrapped lines. Only its marks are dropped: every word shows, and a link is its text and its address."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from rich.text import Text

from inspector.render.highlight import code_lines, json_lines, looks_like_json
from inspector.render.text import Part, fit, line, width_of, wrap, wrap_styled
from inspector.support.cancel import stop_if_cancelled

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

# Longer texts, and paragraphs, are shown as stored: the parser is slow, and more so on some inputs.
LONGEST_FORMATTED = 100_000
_LONGEST_PARAGRAPH = 3000
_MOST_MARKS = 300
# In lines and table cells, with a few marks counted as one.
_MOST_WORK = 5000
_MARKS_A_LINE = 5
_MOST_COLUMNS = 30
_MOST_NESTED = 12
# Each starts with a literal, which makes a search of plain prose many times quicker.
_OPENS_A_BLOCK = re.compile(r"\n {0,3}(?:[#>]|[-+] |\d+[.)] |---|===|~~~)")
_OPENS_EMPHASIS = re.compile(r"_(?<!\w_)[^\W_]")
_TABLE_RULE = re.compile(r"[-|:>\s]+")
_NOT_A_LETTER = re.compile(r"[\W_]+")
_NARROWEST = 8


def has_formatting(text: str) -> bool:
    return len(text) <= LONGEST_FORMATTED and (looks_like_json(text) or _has_marks(text))


def _has_marks(text: str) -> bool:
    if "*" in text or "`" in text or "|" in text or "](" in text:
        return True
    return bool(_OPENS_A_BLOCK.search("\n" + text) or _OPENS_EMPHASIS.search(text))


def is_too_much(text: str) -> bool:
    """For the Markdown parser, which fills each row of a table out to the width of its first."""
    if len(text) > LONGEST_FORMATTED:
        return True
    work = text.count("\n") + sum(map(text.count, "[*`>-")) // _MARKS_A_LINE
    for block in text.split("\n\n") if "|" in text else ():
        rows = block.split("\n")
        columns = max((row.count("|") for row in rows if _TABLE_RULE.fullmatch(row)), default=0)
        work += columns * len(rows) if columns <= _MOST_COLUMNS else _MOST_WORK
    return work >= _MOST_WORK


def formatted(text: str, width: int) -> Sequence[Text]:
    """As JSON if it looks like JSON."""
    return (_kept if len(text) <= _LONGEST_PARAGRAPH else _formatted)(text, width)


def _formatted(text: str, width: int) -> Sequence[Text]:
    if looks_like_json(text) and len(text) <= LONGEST_FORMATTED:
        return list(_wrapped(json_lines(text), width))
    if has_formatting(text) and not is_too_much(text):
        from markdown_it.tree import SyntaxTreeNode

        lines = list(_blocks(SyntaxTreeNode(_parser("block").parse(text)).children, width))
        # The parser drops some things, such as a table's extra cells and whatever is nested too deep.
        if _letters("".join(each.plain for each in lines)) >= _letters(text):
            return lines
    return [line(each) for each in wrap(text, width)]


_kept = lru_cache(maxsize=512)(_formatted)


def _letters(text: str) -> int:
    return len(_NOT_A_LETTER.sub("", text))


@cache
def _parser(level: str) -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # HTML, entities and link definitions stay as they were written.
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": _MOST_NESTED}).enable("table")
    parser.disable(["reference", "entity", "autolink"])
    parser.normalizeLink = lambda url: url  # type: ignore[method-assign]
    return parser.disable("inline") if level == "block" else parser


def _wrapped(lines: Iterable[Text], width: int) -> Iterator[Text]:
    return (part for each in lines for part in wrap_styled(each, width))


def _behind(first: Part, others: Part, lines: Iterable[Text]) -> Iterator[Text]:
    return (line(others if number else first, each) for number, each in enumerate(lines))


def _blocks(nodes: "list[Node]", width: int) -> Iterator[Text]:
    """With a blank line wherever the text had one."""
    end = None
    for node in nodes:
        stop_if_cancelled()
        if end is not None and node.map and node.map[0] > end:
            yield Text()
        yield from _block(node, max(width, _NARROWEST))
        end = _end(node)


def _end(node: "Node") -> int | None:
    """A list's own last line counts the blank ones after it."""
    while node.type in ("bullet_list", "ordered_list", "list_item") and node.children:
        node = node.children[-1]
    return node.map[1] if node.map else None


def _block(node: "Node", width: int) -> Iterable[Text]:
    if node.type == "paragraph":
        return _wrapped(_inline(node), width)
    if node.type == "heading":
        return _wrapped(_inline(node, "heading"), width)
    if node.type in ("bullet_list", "ordered_list"):
        return _blocks(node.children, width)
    if node.type == "list_item":
        mark = f"{node.info}{node.markup} " if node.info else "• "
        inside = list(_blocks(node.children, width - len(mark))) or [Text()]
        return _behind((mark, "number"), " " * len(mark), inside)
    if node.type == "blockquote":
        return _behind(("▎ ", "bar"), ("▎ ", "bar"), _blocks(node.children, width - 2))
    if node.type == "table":
        return _table(node, width)
    if node.type == "hr":
        return [line(("─" * width, "dim"))]
    code = node.content.removesuffix("\n")
    if node.type == "code_block":
        return _behind("    ", "    ", _wrapped(code_lines(code, ""), width - 4))
    info = node.info.strip()
    heading = _behind(("╭ ", "dim"), ("│ ", "dim"), _wrapped([line((info, "dim"))], width - 2)) if info else ()
    lines = _wrapped(code_lines(code, info.partition(" ")[0]), width - 2)
    return [*heading, *_behind(("│ ", "dim"), ("│ ", "dim"), lines)]


def _inline(node: "Node", *base: str) -> list[Text]:
    source = node.children[0].content if node.children else ""
    is_plain = len(source) > _LONGEST_PARAGRAPH or sum(map(source.count, "[*_`")) > _MOST_MARKS
    parsed = None if is_plain or not _has_marks(source) else _parser("inline").parseInline(source)[0].children
    lines, roles, addresses = [Text()], list(base), []

    def add(text: str, *more: str) -> None:
        for number, part in enumerate(text.replace("\t", "    ").split("\n")):
            if number:
                lines.append(Text())
            piece = line(part)
            for role in (*roles, *more):
                piece.stylize(role)
            lines[-1].append_text(piece)

    if parsed is None:
        add(source)
    for token in parsed or ():
        address = " ".join(str(token.attrs[name]) for name in ("href", "src", "title") if name in token.attrs)
        if token.markup == "__":  # far more often Python's than bold
            add("__")
        elif token.nesting > 0:
            roles.append({"strong": "strong", "em": "emphasis"}.get(token.tag, "key"))
            addresses.append(address)
        elif token.nesting < 0:
            roles.pop()
            if address := addresses.pop():
                add(f" ({address})", "dim")
        elif token.type == "image":
            add(f"[image: {token.content}] ({address})", "dim")
        elif token.type == "code_inline":
            add(token.content, "good")
        else:
            add("\n" if token.type.endswith("break") else token.content)
    return lines


def _table(node: "Node", width: int) -> Iterator[Text]:
    rows = [
        [_inline(cell, *["strong"] * (part.type == "thead"))[0] for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    widths = [max(width_of(cell.plain) for cell in column) or 1 for column in zip(*rows, strict=True)]
    room, between = width - 3 * (len(widths) - 1), (" │ ", "dim")
    if room < 4 * len(widths):  # too many columns to align
        for row in rows:
            yield from wrap_styled(line(*[part for cell in row for part in (between, cell)][1:]), width)
        return
    # The widest columns give way, and wrap.
    most = next(most for most in range(room, 3, -1) if sum(min(each, most) for each in widths) <= room)
    widths = [min(each, most) for each in widths]
    for number, row in enumerate(rows):
        stop_if_cancelled()
        cells = [wrap_styled(cell, each) for cell, each in zip(row, widths, strict=True)]
        for place in range(max(map(len, cells))):
            shown = (
                fit(cell[place] if place < len(cell) else "", each) for cell, each in zip(cells, widths, strict=True)
            )
            yield line(*[part for cell in shown for part in (between, cell)][1:])
        if number == 0:
            yield line(("─┼─".join("─" * each for each in widths), "dim"))
