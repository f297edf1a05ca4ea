"""Text files that people save."""


def decoded_text(data: bytes) -> str:
    """Windows tools save with a byte order mark, in UTF-16, or in a code page that matters only to comments."""
    encoding = "utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")
