"""Credentials in stored values."""
