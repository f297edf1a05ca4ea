"""Lines as HTML."""

from html import escape

from rich.text import Text

from inspector.render.safe import safe


def html(text: str | Text) -> str:
    """The only way that stored text reaches the page. Roles, which become classes, are lgi's own words."""
    if isinstance(text, str):
        return escape(safe(text))
    plain, parts, start = text.plain, [], 0
    for span in sorted(text.spans):
        if span.start >= start:
            parts += [
                escape(plain[start : span.start]),
                f'<span class="{span.style}">{escape(plain[span.start : span.end])}</span>',
            ]
            start = span.end
    return "".join(parts) + escape(plain[start:])
