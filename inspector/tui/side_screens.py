"""The screens beside the main one. Their code is imported when first wanted, to keep the start quick."""

from textual.screen import Screen

from inspector.history.database import Database


def side_screen(name: str, database: Database) -> Screen[None]:
    if name == "sizes":
        from inspector.tui.screens.sizes import SizesScreen

        return SizesScreen(database)

    from inspector.tui.screens.findings import FindingsScreen

    if name == "doctor":
        from inspector.analysis.doctor.run import Doctor

        return FindingsScreen("Doctor", database, "Gravest first", "Nothing wrong was found.", lambda: Doctor(database))

    from inspector.analysis.audit.config import load_budgets
    from inspector.analysis.audit.run import Audit

    return FindingsScreen(
        "Audit",
        database,
        "By estimated saving; two findings may count the same bytes",
        "Nothing worth saving was found. S shows where the bytes are.",
        lambda: Audit(database, load_budgets({})),
    )
