"""Sends asks to GitHub, and packs, paces and retries them. It knows no particular kind of GitHub object.

An ask passes through the modules in this order:

1. `dispatcher` accepts it, and runs the threads that send requests. `tasks` runs many `Steps` on one dispatcher.
2. `backlog` queues it, and packs it into a request with similar asks. `sizing` says how large that request may be.
3. `pacing` says when the request may be sent, using `budget` to stay under GitHub's secondary rate limit.
4. `client` sends the request over HTTP.
5. `responses` parses the response. An ask that got no answer goes back to the backlog to be retried.

`nodes` and `connections` hold the base classes for asks that fetch one GraphQL object or one page of a list, and
`unread` says why an object could not be read.
"""
