"""Running a thread's past again on today's code, offline, and finding where it first goes differently."""
