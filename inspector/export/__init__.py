"""One thread as a file for someone else: a database, JSON or a page."""
