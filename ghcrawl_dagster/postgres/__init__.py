"""PostgreSQL: the schema, its migrations, the stores and the private server. All SQL is here."""
