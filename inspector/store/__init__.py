"""Checkpoint rows from a database. The only SQL is here, and each old schema is absorbed here."""
