"""What to say when an optional dependency is missing."""


def how_to_install(extra: str, requirement: str) -> str:
    return f"In lgi's clone, run: pip install '.[{extra}]'. With pipx: pipx inject langgraph-inspector '{requirement}'."
