"""Model and tool calls: as a recording holds them, or as a thread's messages imply them."""
