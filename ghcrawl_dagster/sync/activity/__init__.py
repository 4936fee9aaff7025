"""Issues, pull requests and what hangs under them. It yields batches, and commits none."""
