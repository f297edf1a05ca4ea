"""One module a command. Each parses its arguments, calls `api` and prints the result."""
