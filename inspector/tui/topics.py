"""The headings that Help lists keys under, in the order of a first visit. A key with none is listed under Here."""

from textual.binding import Binding

STORY = Binding.Group("Read the story")
FAULTS = Binding.Group("Find what went wrong")
FIELDS = Binding.Group("Follow a value")
BYTES = Binding.Group("Find the bytes")
TIME = Binding.Group("Run it again")
PANES = Binding.Group("Panes")
ANYWHERE = Binding.Group("Anywhere")
TOPICS = (STORY, FAULTS, FIELDS, TIME, BYTES, PANES, ANYWHERE)
