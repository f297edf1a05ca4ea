"""Where a value came from: who wrote it, when it first appeared, and what that took."""
