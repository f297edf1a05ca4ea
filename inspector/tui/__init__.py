"""The terminal app. Its thread draws and never waits: every read goes through `jobs.Jobs`."""
