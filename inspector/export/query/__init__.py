"""Running a query in DuckDB, over tables made for it, and writing its rows."""
