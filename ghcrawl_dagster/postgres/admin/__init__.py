"""Backs up and restores the database, runs the private server, and finds and starts PostgreSQL's programs."""
