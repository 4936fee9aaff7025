"""Syncs a watch list: finds its repositories, and then reads each *part* of their data, such as details or past stars.

Start with `runner`, which runs the steps, and `parts`, which declares the parts. `list_files/` reads the list's file.
The code here yields batches of statements, and leaves it to its caller to commit them.
"""
