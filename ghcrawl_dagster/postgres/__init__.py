"""PostgreSQL: the schema, its migrations, the stores and the private server. All of ghcrawl's SQL is here."""
