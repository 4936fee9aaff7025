"""Looking after a database: backups, the private server, and the programs that both need."""
