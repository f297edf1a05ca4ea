"""Where a database's bytes are."""
