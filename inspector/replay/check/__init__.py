"""`lgi check`: what new code would do to the threads that a database already holds."""
