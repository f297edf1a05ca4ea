"""Faults of control flow, each beside healthy look-alikes. They need only LangGraph, from 0.2.76 on."""

import logging

from . import errors, losses, repeats, routes, runs
from .kit import CASES

__all__ = ["CASES", "errors", "losses", "repeats", "routes", "runs", "write_all"]


def write_all(saver, cases=CASES):
    """Each in a thread of its name."""
    logging.disable(logging.WARNING)
    try:
        for each in cases:
            each.write(saver, {"configurable": {"thread_id": each.name}})
    finally:
        logging.disable(logging.NOTSET)
