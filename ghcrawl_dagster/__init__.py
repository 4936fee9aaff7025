"""The exact top N GitHub repositories by stars, every day, with proof and history."""

__version__ = "1.0.0"
