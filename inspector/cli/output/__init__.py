"""Printing: text and JSON on stdout, progress and warnings on stderr."""
