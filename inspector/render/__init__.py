"""Results to Rich text, shared by the commands and the TUI."""
