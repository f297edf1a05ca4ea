"""Findings about why a run went wrong. docs/doctor.md lists the rules."""
