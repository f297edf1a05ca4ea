"""When each task and call of a turn began and ended."""
