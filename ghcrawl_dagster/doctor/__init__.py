"""Tries each assumption that ghcrawl makes about GitHub, the database and this machine, and stores nothing.

Start at `examination`, which runs the checks in `database` and `github`. The checks of GitHub are the `Steps` in
`search` and `repositories`, and each part's own `probe`. They use the same asks as a crawl or a sync, and `sender`
sends those within a small allowance of points and time. `findings` turns what a check returns or raises into its line.
"""
