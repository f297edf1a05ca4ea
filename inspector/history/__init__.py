"""Rows to snapshots: the checkpoint tree, tasks, status and delta channels, from the file alone."""
