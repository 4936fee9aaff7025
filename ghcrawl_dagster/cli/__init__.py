"""The `ghcrawl` command. `main` is its entry point, and `commands/` has a module for each subcommand.

A command imports Dagster and the database libraries inside its functions, and only if it needs them. That keeps
`--help` and the read-only commands quick to start.
"""
