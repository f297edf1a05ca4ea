"""The headings that Help lists keys under, in the order of a first visit. A key with none is listed under Here."""

from textual.binding import Binding

FAULTS = Binding.Group("Find what went wrong")
BYTES = Binding.Group("Find the bytes")
TIME = Binding.Group("Travel in time")
PANES = Binding.Group("Panes")
ANYWHERE = Binding.Group("Anywhere")
TOPICS = (FAULTS, BYTES, TIME, PANES, ANYWHERE)
