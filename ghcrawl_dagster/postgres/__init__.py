"""Everything that stores data in PostgreSQL or queries it. No other package imports SQLAlchemy.

- `tables/` and `views/` declare the schema, and `migrations/` creates it.
- `crawl/` and `sync/` hold the SQL of a crawl and of a sync, and `questions/` the read-only queries behind the reports.
- `admin/` makes and restores backups, and runs the private server.
- The modules here are shared by those. Start with `access`, which opens a database, `batches`, which commits, and
  `upsert`, which writes only the rows that changed.

A `Statement` may use `:now` and `:commit` without giving them, since `batches.commit` supplies both.
"""
