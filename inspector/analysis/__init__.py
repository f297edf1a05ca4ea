"""Functions over snapshots, with no UI."""
