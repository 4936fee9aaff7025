"""`make bench`, or `make bench ONLY=speed`. Every figure comes from the simulator, not from GitHub."""
