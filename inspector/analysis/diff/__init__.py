"""What differs between two values, two checkpoints or two runs."""
