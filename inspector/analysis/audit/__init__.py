"""Findings about size: what could be saved and how, and what is over budget."""
