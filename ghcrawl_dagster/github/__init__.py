"""Calls GitHub's API and turns its JSON into typed values, so that a crawl or a sync never handles that JSON.

- `objects/` has a module for each kind of GitHub object, which says what to fetch and how to read the answer.
- `transport/` sends those requests. It knows no particular kind of object.

Two terms are used throughout. An `Ask` is one thing to fetch from GitHub. `Steps` is a generator that yields asks and
is sent their answers. They are defined in `transport/asks.py` and `transport/steps.py`.
"""
