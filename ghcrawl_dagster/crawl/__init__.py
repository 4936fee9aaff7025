"""The top N: planning, reading and proving. It yields batches, and commits none."""
