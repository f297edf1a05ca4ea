"""Stopping on a line. pdb runs in this process, and lgi, which has the terminal, types and prints for it."""
