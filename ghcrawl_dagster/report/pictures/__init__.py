"""Turns counts by day into curves, and draws them."""
