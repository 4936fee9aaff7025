"""Read-only questions about what is stored, for exports, charts and reports."""
