"""`Inspector`, a job to a module. A use case's code is imported when it is first called."""
