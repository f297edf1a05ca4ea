"""The Store for Postgres. docs/postgres.md describes the tables and how they are read."""
