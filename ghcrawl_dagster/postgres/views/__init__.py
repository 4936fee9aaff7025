"""The SQL views, and the pieces of SQL that both the views and the queries in `questions/` use."""
