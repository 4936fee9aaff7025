"""A small, made-up GitHub on loopback, for `ghcrawl demo`, the tests and the benchmarks.

- `world` holds the made-up repositories, and `tracker` the issues and pull requests of one of them. A test changes
  these, and compares what ghcrawl stored with them.
- `server` receives HTTP requests, and passes them to `api`, which applies GitHub's rate limits and latency.
- `execution` runs a GraphQL query against `schema.graphql`. `objects` and `posts` resolve its fields, with the help of
  `shapes`.
- `rest` answers the one REST endpoint that is simulated, the star history.
"""
