"""Applying a compaction's retention to the source itself, and undoing that."""
