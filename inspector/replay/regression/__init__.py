"""`lgi test`: a run that happened, kept as a pytest file and a fixture."""
