"""Making a recording from outside the recorder: its file, the command that `lgi run` starts, and how that ended."""
