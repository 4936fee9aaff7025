"""What `ghcrawl ui` runs: Dagster's code server, its daemon, and its webserver behind an access check."""
