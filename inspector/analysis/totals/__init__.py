"""Runs, failures, tokens, cost and time, summed over many threads."""
