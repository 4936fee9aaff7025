"""Counts a population of repositories, and splits it into spans that one search can return."""
