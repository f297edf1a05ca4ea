"""Text files that people save."""


def decoded_text(data: bytes) -> str:
    """Windows tools save with a byte order mark, in UTF-16, or in a code page that matters only to comments."""
    import webencodings  # type: ignore[import-untyped]

    text: str = webencodings.decode(data, "utf-8")[0]
    return text.replace("\r\n", "\n").replace("\r", "\n")
