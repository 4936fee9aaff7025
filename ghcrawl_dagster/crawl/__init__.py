"""Crawls the top N repositories of a population: plans the searches, reads them and proves that nothing is missing.

Start with `crawler.py`, which runs the steps in order. `docs/crawl.md` explains the algorithm. The code here yields
batches of statements, and leaves it to its caller to commit them.
"""
