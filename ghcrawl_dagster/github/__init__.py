"""GitHub's GraphQL API: documents, answers, pacing and requests. Its JSON goes no further than here."""
