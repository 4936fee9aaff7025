"""A user's search query. It is checked here, since GitHub answers a malformed one with zero results and no error.

A query is made of words and of qualifiers such as `language:rust`. `parsing.py` turns its text into a `Query`, and
`filters.py` turns the same syntax into conditions on stored rows. The other modules are the steps of those two. They
raise ValueError with a reason, which becomes a `GhcrawlError` that names the setting.
"""
