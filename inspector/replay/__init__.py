"""The user's graph, in a child process: its description, its exact history, and forks, edits and runs."""
