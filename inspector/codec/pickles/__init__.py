"""Pickles, read inertly: nothing that one names is imported or called."""
