"""Chooses what an answer is about: which crawl, which rows, which period and which curves."""
