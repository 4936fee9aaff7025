"""What `ghcrawl ui` runs: Dagster's webserver behind a guard, its code server and its daemon."""
