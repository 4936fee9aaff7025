"""The files of rows that ghcrawl writes, with their formats, names and manifests."""
