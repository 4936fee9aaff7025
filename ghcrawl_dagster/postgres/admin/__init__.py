"""Administration: backups, the private server, and finding the PostgreSQL programs that both need."""
