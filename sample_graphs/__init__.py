"""Small graphs that run with no key or network. Each module has `build(checkpointer)` and `run(checkpointer)`."""
