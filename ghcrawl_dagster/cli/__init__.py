"""The `ghcrawl` command. Commands import what they need when they run, so that questions answer quickly."""
