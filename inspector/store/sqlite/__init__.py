"""The Store for SQLite."""
