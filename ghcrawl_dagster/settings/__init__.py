"""Settings, which come from environment variables."""
