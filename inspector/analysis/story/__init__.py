"""What happened in a thread, step by step and turn by turn."""
