"""Stored bytes to inert values and exact sizes. Nothing a blob names is imported, called or unpickled."""
