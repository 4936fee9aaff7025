"""What `ghcrawl init` writes into another repository: a workflow that calls ours, and a first watch list."""
