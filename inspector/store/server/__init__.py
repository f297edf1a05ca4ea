"""A LangGraph server, read through its HTTP API."""
