"""Read-only queries on the stored data, for exports, charts, reports and commands such as `ghcrawl trending`."""
