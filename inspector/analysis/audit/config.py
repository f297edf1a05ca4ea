"""Budgets as users write them: flags, keyword arguments, or `[tool.lgi]` in pyproject.toml."""

from collections.abc import Mapping
from typing import Any

from inspector.analysis.audit.budgets import Budgets
from inspector.support.config import lgi_table


def load_budgets(given: Mapping[str, Any], config: str | None = None) -> Budgets:
    """What is `given` overrides the file, which is `config` or the nearest pyproject.toml that has `[tool.lgi]`."""
    path, table = lgi_table(config)
    given = {name: value for name, value in given.items() if value is not None and value != {}}
    if not table and not given:
        return Budgets()
    from inspector.analysis.audit.config_model import validated  # pydantic takes a tenth of a second to import

    saved, typed = validated(table, f"[tool.lgi] in {path}"), validated(given, "The budget")
    return Budgets(
        saved.max_checkpoint if typed.max_checkpoint is None else typed.max_checkpoint,
        saved.max_thread if typed.max_thread is None else typed.max_thread,
        saved.max_channel | typed.max_channel,
    )
