"""A user's search query. It is checked here, since GitHub answers a malformed one with a silent zero."""
