"""The front for coding assistants: the reading use cases as MCP tools."""
