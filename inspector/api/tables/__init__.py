"""The tables of `lgi sql`. docs/sql.md says what each column holds."""
