"""What a crawl reads from the database, and the statements that it commits."""
