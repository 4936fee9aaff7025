"""A small, made-up GitHub on loopback, for `ghcrawl demo`, the tests and the benchmark."""
