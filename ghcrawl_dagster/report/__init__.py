"""Turns stored data into exports and their manifests, charts, the HTML report, summaries and the health check."""
