"""What a sync reads from the database, and the statements that it commits."""
