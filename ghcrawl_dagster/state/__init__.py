"""Carries the database from one run of the workflow to the next.

A *state* is a backup of the database, kept as a file of a draft release. A *history* is a line of states, each made
from the one before it; starting over begins a new one.

`steps` decides what a run does. `release` keeps the files, `names` orders them, and `rest` calls GitHub. `signs` tells
a lost history from a first run, and `artifacts` takes over what earlier versions of the workflow saved.
"""
