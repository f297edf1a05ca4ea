"""Findings about why a run went wrong. docs/post-mortem.md lists the rules."""
