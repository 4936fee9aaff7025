"""What every write has in common: the numbered commit, the upsert, deletions, and the order of requests."""
